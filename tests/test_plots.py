import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError

from dpcr import DeflooredBlend, DeflooredPCR, DeflooredPCRCV, plots
from tests.regression.oracles import assert_close, by_svd, table

X, Y = table(30, 400, targets=2)


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(params=[DeflooredPCR(3), DeflooredPCRCV(), DeflooredBlend()], ids=repr)
def model(request):
    return request.param.fit(X, Y)


def test_the_spectrum_shows_the_floor_below_the_cutoff(model, ax):
    points, cutoff, floor = plots.plot_spectrum(model, ax, target=1).lines
    expected = by_svd(X, Y[:, 1], int(cutoff.get_xdata()[0]))
    assert_close(points.get_ydata()[:4], expected.mu[:4])
    multiplier = getattr(model, "multiplier_", [1, 1])[1]
    assert floor.get_ydata()[0] == pytest.approx(multiplier * expected.floor)


def test_predictions_and_coefficients_are_the_chosen_targets(model, ax):
    points = plots.plot_predictions(model, ax, X=X, y=Y, target=1).lines[0]
    assert_close(points.get_xydata(), np.c_[Y[:, 1], model.predict(X)[:, 1]])
    ax.clear()
    assert_close(plots.plot_coefficients(model, ax, target=1).lines[0].get_ydata(), model.coef_[1])


def test_scores_are_principal_coordinates(model, ax):
    u, s, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    points = plots.plot_scores(model, ax, components=(1, 3), colour=Y[:, 0]).collections[0]
    assert_close(np.abs(points.get_offsets()), np.abs(u * s)[:, [0, 2]])


def test_validation_marks_the_choice(ax):
    model = DeflooredPCRCV().fit(X, Y[:, 0])
    *lines, lowest = plots.plot_validation(model, ax).lines
    assert len(lines) == 5
    assert list(lowest.get_xydata()[0]) == [model.n_components_, model.mse_path_.min()]


def test_the_blend_shows_its_weights_and_gains(ax):
    model = DeflooredBlend().fit(X, Y[:, 0])
    heights = [bar.get_height() for bar in plots.plot_rank_weights(model, ax).patches]
    assert_close(heights, model.rank_weights_)
    assert_close(plots.plot_gains(model, ax).lines[0].get_ydata(), model.gains_)


def test_a_model_that_cannot_be_plotted_says_why(ax):
    with pytest.raises(NotFittedError):
        plots.plot_spectrum(DeflooredPCR(), ax)
    fixed = DeflooredPCR().fit(X, Y)
    with pytest.raises(ValueError, match="mse_path_"):
        plots.plot_validation(fixed, ax)
    with pytest.raises(ValueError, match="both X and y"):
        plots.plot_predictions(fixed, ax)
