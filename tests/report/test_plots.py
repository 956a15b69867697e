import os
import warnings
from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from made_up import (
    HOSTILE,
    SHAPE,
    answers,
    basis,
    blank_run,
    curve,
    inner_table,
    local,
    simulated,
    with_series,
)
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from facebench.analysis.accuracy import accuracy_table
from facebench.analysis.measures import Measures
from facebench.analysis.performance import results_of
from facebench.report.plots import accuracy, faces, measures, style
from facebench.report.plots.canvas import Plot, save_plots
from facebench.report.run.classification import class_details
from facebench.report.run.figures import accuracy_plots
from facebench.report.run.model_figures import model_plots
from facebench.series import Condition


@pytest.fixture
def axes():
    return Figure().add_subplot()


def lines(axes):
    return {line.get_label(): line.get_xydata() for line in axes.lines}


def plots_of(run):
    results, inner = (results_of(run, table(run)) for table in (accuracy_table, inner_table))
    plots = [*accuracy_plots(run, results, inner), *model_plots(run, inner)]
    return {plot.name: plot for plot in (*plots, *class_details(run, results)[0])}


def test_a_curve_is_drawn_with_its_band_90_line_and_majority_rate(axes):
    run = blank_run()
    run = with_series(run, curve(run, "apart", "pca", count90=7))
    table = accuracy_table(run)
    accuracy.draw_curves(axes, results_of(run, table))
    np.testing.assert_allclose(lines(axes)["pca"].T, [table.components, 100 * table.accuracy])
    assert set(lines(axes)["majority class"][:, 1]) == {50}
    assert [7, 7] in [list(line.get_xdata()) for line in axes.lines]
    band = axes.collections[0].get_paths()[0].vertices[:, 1] / 100
    assert (band.min(), band.max()) == pytest.approx((table.ci_low.min(), table.ci_high.max()))


def test_the_variance_line_stands_at_the_first_count_past_90(axes):
    faces.draw_variance(axes, [basis("pca")])
    assert "pca: 90% at 11" in lines(axes)  # 1 - 0.8**10 is 0.893


def test_the_weight_map_colours_only_the_heavy_pixels(axes):
    weights = np.zeros(SHAPE)
    weights[9, 2] = 1
    faces.draw_weight_map(axes, weights, np.full(SHAPE, 0.5))
    coloured = np.ptp(axes.images[0].get_array(), axis=2) > 0
    assert np.argwhere(coloured).tolist() == [[9, 2]]


def test_experts_lie_on_the_face_in_row_major_order(axes):
    run = blank_run()
    run = with_series(run, local(run, "apart", "perc", 0.7))
    (inner,) = results_of(run, inner_table(run))
    faces.draw_expert_maps(axes, {"row": {"column": inner}}, run.mean_face, run.shape)
    reading_order = sorted(axes.texts, key=lambda text: text.get_position()[::-1])
    assert [text.get_text() for text in reading_order] == ["10", "20", "30", "40", "50", "60"]
    assert len({text.get_position()[0] for text in axes.texts}) == 3


def test_strength_starts_from_the_unchanged_images():
    run = blank_run()
    steps = {Condition("clean"): 0.9, simulated("inverted", "inversion", 180): 0.1}
    steps |= {simulated(f"blur {s}", "blur", s): 0.9 - s for s in (0.2, 0.1)}
    series = [answers(run, "apart", "hog", share, condition=c) for c, share in steps.items()]
    (axes,) = plots_of(with_series(run, *series))["strength"].draw().axes
    np.testing.assert_allclose(lines(axes)["hog"], [[0, 90], [0.1, 80], [0.2, 70]])


def test_a_sweep_of_seeds_keeps_one_name_for_each_method():
    run = blank_run()
    designs = {
        name: replace(run.splits["apart"], name=name, factors=(("seed", seed),))
        for seed, name in enumerate(["4-fold, seed 0", "4-fold, seed 1"])
    }
    run = replace(run, splits=designs)
    series = [local(run, f"4-fold, seed {n}", "perc", 0.7, factors=(("k", 2),)) for n in (0, 1)]
    (axes, _) = plots_of(with_series(run, *series))["experts"].draw().axes
    assert [name.get_text() for name in axes.get_yticklabels()] == ["local (k=2)"]
    assert len(axes.get_xticklabels()) == 2


def test_one_mistake_among_a_thousand_classes_stays_visible(axes):
    truth = np.arange(1000)
    predicted = np.where(truth == 15, 995, truth)
    measures.draw_confusion(axes, Measures(tuple(map(str, truth)), truth, predicted, None))
    image = np.asarray(axes.images[0].get_array())
    assert np.argwhere(image - np.diag(np.diag(image))).tolist() == [[1, 99]]


def test_dozens_of_curves_are_spread_over_figures_and_none_is_lost():
    run = blank_run()
    run = with_series(
        run, *(curve(run, "apart", "pca", factors=(("k", f"a{k}"),)) for k in range(14))
    )
    plots = [plot for name, plot in plots_of(run).items() if name.startswith("accuracy")]
    drawn = [[name for name in lines(plot.draw().axes[0]) if "k=" in name] for plot in plots]
    assert list(map(len, drawn)) == [5, 5, 4]
    assert len({name for names in drawn for name in names}) == 14


@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
def test_long_and_hostile_names_stay_text_and_inside_the_figure():
    run = blank_run((*HOSTILE, "$\\nonsense{$"))
    long = "prior=$\\bad{$; " + "weights=validation; " * 12
    run = with_series(
        run,
        curve(run, "by image", "pca", factors=(("prior", long),)),
        local(run, "by image", "perc", 0.7, factors=(("prior", long),)),
        bases=(basis(long, weighted=True),),
    )
    plots = plots_of(run)
    assert len(plots) == 11
    with style.styled():
        for plot, draw in ((p, d) for p in plots.values() for d in (p.draw, p.in_column) if d):
            figure = draw()
            FigureCanvasAgg(figure).draw()
            room = figure.bbox.padded(1)
            for text in figure.findobj(lambda one: isinstance(one, Text) and one.get_text()):
                if text._renderer:  # it was drawn
                    box = text.get_window_extent()
                    assert room.contains(*box.p0) & room.contains(*box.p1), (plot.name, text)


def test_a_users_matplotlib_settings_are_set_aside_and_restored():
    with matplotlib.rc_context({"text.usetex": True}):
        with style.styled():
            assert not matplotlib.rcParams["text.usetex"]
        assert matplotlib.rcParams["text.usetex"]


def test_processes_write_the_same_files_as_one(tmp_path):
    plots = [Plot(f"p{n}", "", lambda n=n: Figure(figsize=(n, 0.2))) for n in (1, 2, 3)]
    for jobs in (1, 3):
        save_plots(plots, tmp_path / str(jobs), jobs)
    one, three = ({p.name: p.read_bytes() for p in (tmp_path / n).iterdir()} for n in "13")
    assert len(one) == 6
    assert one == three


def test_plots_that_another_process_fails_to_draw_are_not_lost(tmp_path):
    parent = os.getpid()

    def draw():
        if os.getpid() != parent:
            raise MemoryError
        return Figure(figsize=(2, 2))

    save_plots([Plot(f"p{n}", "", draw) for n in range(4)], tmp_path, jobs=2)
    assert len(list(tmp_path.iterdir())) == 8


def test_a_character_that_the_house_fonts_lack_is_drawn_from_another_font(tmp_path):
    figure = Figure()
    rare = figure.text(0, 0, "\N{APL FUNCTIONAL SYMBOL QUAD EQUAL}")  # in DejaVu Sans Mono
    plain = figure.text(0, 0.5, "Jos\N{LATIN SMALL LETTER E WITH ACUTE}")
    before = plain.get_fontfamily()
    save_plots([Plot("rare", "", lambda: figure)], tmp_path)
    assert plain.get_fontfamily() == before
    with warnings.catch_warnings(action="error"):  # a missing glyph warns
        figure.savefig(tmp_path / "again.png")
    assert rare.get_fontfamily()[:2] == style.STYLE["font.family"]
