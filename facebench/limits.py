"""Sizes past which input is refused. docs/limits.md states them; keep the two in step."""

MAX_CONFIG_BYTES = 200_000
MAX_CONFIG_DEPTH = 20
MAX_CONFIG_VALUES = 50_000  # once aliases are expanded
MAX_JOBS = 20_000  # splits x swept settings, inner splits included
MAX_CONDITIONS = 500
MAX_COMPONENTS = 100_000

MAX_IMAGE_PIXELS = 120_000_000
MAX_FILE_BYTES = 512 * 2**20  # an image or a table, once decompressed
MAX_FOLDER_DEPTH = 20
MAX_IMAGES = 1_000_000
MAX_TABLE_CELLS = 100_000_000  # a face counts as one
MAX_STACK_BYTES = 4 * 2**30  # all of a data set's images, at one byte a pixel
MAX_PATTERN_FIELDS = 8  # in one file or folder name
