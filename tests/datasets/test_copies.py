import io
import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from facebench.cache import Cache
from facebench.config.experiment import read_config
from facebench.datasets.copies import finder, neighbours
from facebench.datasets.copies.linking import Links, merged
from facebench.datasets.copies.registration import inverted, register, sample
from facebench.datasets.copies.thumbnails import grid
from facebench.datasets.loading import from_arrays
from facebench.datasets.reading import pixel_digest
from facebench.folds import codes
from facebench.runner.leaks import sides_of
from facebench.runner.notes import duplicate_groups


def texture(rng, shape, grain):
    values = gaussian_filter(rng.normal(size=shape), grain * min(shape))
    return values / values.std()


def portraits(count, shape=(64, 64), seed=0):
    """One head, with each person's own coarse and fine features."""
    rng = np.random.default_rng(seed)
    y, x = np.indices(shape) / np.reshape(shape, (2, 1, 1)) - 0.5
    head = 80 + 70 * np.exp(-(((x / 0.35) ** 2 + (y / 0.42) ** 2) ** 3))
    own = [14 * texture(rng, shape, 0.08) + 12 * texture(rng, shape, 0.025) for _ in range(count)]
    return (head + own).clip(0, 255).astype(np.uint8)


def jpeg(image, scale=1.0, quality=75):
    picture = Image.fromarray(image)
    picture = picture.resize([round(side * scale) for side in picture.size])
    picture.save(data := io.BytesIO(), "JPEG", quality=quality)
    return data.getvalue()


def edited(image, rng, turn=None):
    height, width = image.shape
    fills = [{"mode": "reflect"}, {"constant_values": 0}, {"constant_values": 255}]
    padded = Image.fromarray(np.pad(image, width, **fills[rng.integers(3)]))
    turned = padded.rotate(turn or rng.uniform(-12, 12), Image.Resampling.BILINEAR)
    box = width + np.array([0, 0, width, height])
    box = box + rng.uniform(0, 0.05, 4) * [width, height, -width, -height]
    cut = turned.resize((width, height), box=tuple(box))
    levels = np.asarray(ImageOps.mirror(cut) if rng.random() < 0.5 else cut) / 255
    lit = 255 * rng.uniform(0.8, 1.2) * levels ** rng.uniform(0.75, 1.3)
    noisy = gaussian_filter(lit, rng.uniform(0, 0.6)) + rng.normal(0, 2, image.shape)
    return noisy.clip(0, 255).astype(np.uint8)


def clip(image, frames, rng):
    """The head drifts, and its mouth moves, before a still background."""
    y, x = np.indices(image.shape) / len(image) - 0.5
    head = np.exp(-(((x / 0.3) ** 2 + (y / 0.38) ** 2) ** 2))
    mouth = np.exp(-((x / 0.1) ** 2) - ((y - 0.2) / 0.06) ** 2)
    for time in np.arange(frames) / 6:
        down = 0.02 * head * np.sin(time) + 0.01 * mouth * np.sin(2.3 * time)
        at = np.array([y + down, x + 0.025 * head * np.cos(0.7 * time)]) + 0.5
        frame = map_coordinates(image / 1.0, at * len(image), order=1, mode="nearest")
        yield (frame + rng.normal(0, 1, image.shape)).clip(0, 255).astype(np.uint8)


def groups(images, **options):
    found = from_arrays(np.array(images), np.arange(len(images)) % 2, **options)
    return codes(found.table["digest"])


def same_partition(found, expected):
    return np.array_equal(found, pd.factorize(np.asarray(expected))[0])


@pytest.mark.parametrize("shape", [(48, 48), (64, 64), (130, 100)])
def test_edited_copies_are_joined_without_their_original_and_people_are_not(shape):
    rng = np.random.default_rng(0)
    found = groups([edited(image, rng) for image in portraits(40, shape) for _ in range(2)])
    assert np.mean(found[::2] == found[1::2]) >= 0.95
    assert pd.Series(np.arange(80) // 2).groupby(found).nunique().max() == 1


def test_copies_turned_as_far_as_can_be_either_way():
    rng = np.random.default_rng(1)
    found = groups([edited(image, rng, turn) for image in portraits(10) for turn in (-12, 12)])
    assert same_partition(found, np.arange(20) // 2)


def test_more_copies_than_neighbours_are_one_group():
    rng = np.random.default_rng(2)
    copies = [edited(image, rng) for image in portraits(2) for _ in range(3)]
    noisy = [copy + rng.integers(0, 2, copy.shape, np.uint8) * (copy < 255) for copy in copies * 10]
    assert same_partition(groups(noisy), np.arange(60) % 6 // 3)


def test_two_long_clips_are_two_photographs():
    rng = np.random.default_rng(3)
    frames = [frame for image in portraits(2) for frame in clip(image, 60, rng)]
    assert same_partition(groups(frames), np.arange(120) // 60)


def test_a_morph_does_not_join_its_two_people():
    one, other = portraits(2) / 255
    found = groups(one + np.linspace(0, 1, 200)[:, None, None] * (other - one))
    assert found.max() == 1
    assert found[:95].max() == 0
    assert found[105:].min() == 1


def test_a_smile_another_light_or_a_flat_picture_is_no_copy():
    [face] = portraits(1)
    smile, lit = face.copy(), face * np.linspace(0.4, 1.2, 64)
    smile[42:47, 24:40] += 50
    stack = [face, smile, lit.astype(np.uint8), np.zeros_like(face), np.full_like(face, 9)]
    assert groups(stack).max() == 4


def test_small_pictures_are_joined_only_if_unmoved():
    one, other = portraits(2, (24, 20))
    assert groups([one, one[:, ::-1], one + 9, other]).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("size", [8, 64])
def test_files_of_any_format_and_size(put, faces, size):
    rng = np.random.default_rng(4)
    for number, image in enumerate(portraits(4, (112, 92))):
        put(f"p/{number}/a.png", image)
        put(f"p/{number}/b.jpg", jpeg(image, 0.33, 95))
        put(f"p/{number}/c.jpg", jpeg(image, 7.3))
        put(f"p/{number}/d.jpg", jpeg(edited(image, rng), 2))
    table = faces("subject", path="p", size=size).table
    assert same_partition(codes(table["digest"]), table["subject"])


@pytest.mark.parametrize(("side", "eyes"), [(700, False), (700, True), (2000, True)])
@pytest.mark.parametrize("roughness", [0, 25])
def test_small_people_before_one_backdrop_are_not_copies(put, faces, side, eyes, roughness):
    rng = np.random.default_rng(5)
    backdrop = np.linspace(60, 200, 100) + roughness * texture(rng, (100, 100), 0.02)
    photo = np.array(Image.fromarray(backdrop.clip(0, 255).astype(np.uint8)).resize((side, side)))
    rows = ["path,left_x,left_y,right_x,right_y"]
    for number, face in enumerate(portraits(3)):
        photo[300:364, 300:364] = face
        put(f"p/{number}/a.jpg", jpeg(photo, quality=95))
        put(f"p/{number}/b.jpg", jpeg(photo))
        put(f"p/{number}/c.jpg", jpeg(photo // 2, quality=95))
        rows.append(f"p/{number}/c.jpg,320,326,344,326")
        rows += [f"p/{number}/a.jpg,320,326,344,326", f"p/{number}/b.jpg,320.3,326,344,326.3"]
    put("eyes.csv", "\n".join(rows))
    table = faces("subject", path="p", size=32, eyes="eyes.csv" if eyes else "none").table
    assert same_partition(codes(table["digest"]), table["subject"])


def test_neither_order_nor_jobs_nor_the_cache_changes_a_digest(tmp_path, monkeypatch):
    rng = np.random.default_rng(6)
    stack = np.array([edited(image, rng) for image in portraits(40, (48, 48)) for _ in range(3)])
    order, cache = rng.permutation(120), Cache(tmp_path)

    def digests(images, **options):
        return from_arrays(images, np.arange(120) % 2, **options).table["digest"].to_numpy()

    expected = digests(stack, cache=cache)
    assert (digests(stack[order], jobs=3) == expected[order]).all()
    monkeypatch.setattr(Links, "search", lambda *_: pytest.fail("searched again"))
    assert (digests(stack[order], cache=cache) == expected[order]).all()


def test_a_known_set_is_not_searched(faces, monkeypatch):
    monkeypatch.setattr(Links, "search", lambda *_: pytest.fail("searched"))
    orl = faces("subject", name="orl", where={"subject": [1, 2]})
    assert orl.table["digest"].tolist() == list(map(pixel_digest, orl.images))


@pytest.mark.parametrize(
    ("sides", "expected"),
    [
        ([0, 0, 0, 0], [0, 0, 1, 2]),
        ([0, 0, 0, 1], [0, 0, 1, 2]),
        ([0, 0, 1, 1], [0, 0, 0, 1]),
        ([0, 1, 1, 1], [0, 0, 0, 1]),
        (None, [0, 0, 0, 1]),
    ],
)
def test_edits_are_joined_unless_no_copy_crosses_a_given_split(put, faces, sides, expected):
    image, other = portraits(2)
    put("p/c/1.png", other)
    put("p/a/1.png", image), put("p/a/2.jpg", jpeg(image, quality=95))
    put("p/b/1.png", edited(image, np.random.default_rng(0), 9))
    table = faces("subject", {"sides_of": lambda _: sides and np.array(sides)}, path="p").table
    assert codes(table["digest"]).tolist() == expected


@pytest.mark.parametrize(
    ("folds", "label", "expected"),
    [
        ({"column": "side"}, "gender", [0] * 8),
        ({"train": {"side": "a"}}, "gender", [0] * 8),
        ({"column": "shot"}, "gender", [0, 1] * 4),
        ({"train": {"shot": "y"}}, "subject", [0, 1] * 4),
        ([{"column": "side"}, {"column": "shot"}], "subject", [0, 1, 0, 1, 2, 3, 2, 3]),
        ([{"column": "side"}, 2], "gender", None),
    ],
)
def test_copies_matter_only_across_given_folds_that_share_people(folds, label, expected):
    columns = {"subject": "11223344", "side": "aaaabbbb", "shot": "xyxyxyxy", "gender": "mmffmmff"}
    table = pd.DataFrame({name: list(values) for name, values in columns.items()})
    [experiment] = read_config({"label": label, "folds": folds}, needs_dataset=False)
    np.testing.assert_equal(sides_of(experiment.folds, label, table), expected)


def test_coin_tosses_cannot_be_learnt_from_copies(put, command, tmp_path):
    rng = np.random.default_rng(7)
    for number, image in enumerate(portraits(60, (48, 48))):
        for _ in range(6):
            put(f"p/{'ab'[number % 2]}/{rng.bytes(6).hex()}.png", edited(image, rng, 1))
    config = {"dataset": {"path": "p"}, "label": "toss", "method": "hog", "folds": 4}
    put("c.yaml", json.dumps(config))
    command("run", "c.yaml", "--no-report")
    [accuracy] = pd.read_csv(next(tmp_path.glob("results/*/accuracy.csv")))["accuracy"]
    assert accuracy < 0.65


@pytest.mark.parametrize("copies", [0, 1])
def test_among_many_photographs_a_lone_copy_is_found_and_else_few_are_compared(copies, monkeypatch):
    compared, compare = [], Links._try
    monkeypatch.setattr(finder, "_MANY", 100)
    monkeypatch.setattr(Links, "_try", lambda *a: compared.append(len(a[1])) or compare(*a))
    images = list(portraits(300, (48, 48)))
    images += [edited(images[0], np.random.default_rng(0))] * copies
    digests = from_arrays(images, np.arange(len(images)) % 2).table["digest"]
    assert digests.nunique() == 300
    assert copies or sum(compared) <= 300


def test_registration_recovers_a_map():
    picture = gaussian_filter(portraits(1).astype(np.float32), (0, 1.5, 1.5))
    true = np.array([[[0.97, -0.06, 0.02], [0.05, 1.03, -0.01]]])
    moved = sample(picture, true, grid(64)).reshape(picture.shape)
    [found], [left] = register(picture, 0.7 * moved + 20, np.eye(2, 3)[None, None], 8)
    np.testing.assert_allclose(found, inverted(true), atol=0.003)
    assert left < 0.002


def test_the_index_finds_what_comparing_every_pair_does(monkeypatch):
    monkeypatch.setattr(neighbours, "CELL", 50)
    rng = np.random.default_rng(0)
    points = rng.normal(size=(2000, 6)).astype(np.float32)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    group = rng.integers(0, 5, 2000)
    cosines = np.where(group[:, None] == group, -2, points @ points.T)
    found, _ = neighbours.Index(points).nearest(np.arange(2000), group, 3, -1, -1)
    assert np.mean(found == np.argsort(-cosines)[:, :3]) > 0.99


def test_the_cells_that_are_skipped_hide_no_close_pair(monkeypatch):
    monkeypatch.setattr(neighbours, "CELL", 50)
    rng, rows = np.random.default_rng(0), np.arange(600)
    points = (rng.normal(size=(300, 8)).repeat(2, 0) + rng.normal(0, 0.03, (600, 8))).astype("f4")
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    found, cosines = neighbours.Index(points).nearest(rows, rows, 1, 0.998, 0.998)
    is_found = (found[:, 0] == rows ^ 1) & (cosines[:, 0] > 0)
    are_close = np.vecdot(points[::2], points[1::2]) > 0.998
    np.testing.assert_array_equal(is_found[::2] | is_found[1::2], are_close)


def test_merging_gives_the_connected_components():
    pairs = np.random.default_rng(0).integers(0, 500, (300, 2))
    _, expected = connected_components(coo_array((np.ones(300), pairs.T), shape=(500, 500)))
    found = merged(merged(np.arange(500), pairs[:100]), pairs[100:])
    assert found.tolist() == [np.argmax(expected == each) for each in expected]


def test_groups_and_their_note_stay_short():
    import facebench

    images = np.random.default_rng(0).integers(0, 255, (300, 4, 4), np.uint8).repeat(8, axis=0)
    labels = np.arange(2400) // 8 % 2
    groups = duplicate_groups(from_arrays(images, labels).table)
    assert [rows.index.tolist() for rows in groups] == np.arange(2400).reshape(-1, 8).tolist()
    notes = facebench.run({"components": 2, "folds": 2}, images, labels).notes
    [note] = [note for note in notes if "several names" in note]
    assert "0 = 1 = 2 = 5 more, " in note
    assert "and 297 more" in note
    assert len(note) < 250
