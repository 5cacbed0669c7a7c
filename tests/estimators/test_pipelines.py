"""The estimators among scikit-learn's tools, and with an AnnData."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_selection import SelectFromModel
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from handful import FormulaProjector, HandfulError, TeamClassifier, read

QUICK = {"max_generations": 2, "random_state": 0}
random = np.random.default_rng(0)
y = np.where(np.arange(120) % 3, "well", "relapse")
ILL = y == "relapse"


@pytest.fixture
def cells():
    means = np.where(ILL[:, None], [0, 0.4, 6, 0.4], [0, 0.4, 0.1, 0.4])
    counts = random.poisson(means).astype(np.float32)
    obs = pd.DataFrame(
        {"type": pd.Categorical(y), "age": np.arange(120), "sex": ["f", "m", "f", None] * 30},
        index=[f"cell{it}" for it in range(120)],
    )
    var = pd.DataFrame(index=["SILENT", "ACTB", "CD19", "B2M"])
    return anndata.AnnData(sparse.csr_matrix(counts), obs=obs, var=var)


def test_select_from_model_keeps_the_columns_of_the_model():
    frame = pd.DataFrame(random.normal(size=(120, 30))).add_prefix("g")
    frame["g7"] += 3 * ILL
    frame["stage"] = np.where(random.random(120) < 0.1 + 0.7 * ILL, "late", "early")
    frame.loc[0, "g3"] = np.nan
    selector = SelectFromModel(TeamClassifier(2, **QUICK), threshold=1e-9)
    chosen = selector.set_output(transform="pandas").fit_transform(frame, y)
    pd.testing.assert_frame_equal(chosen, frame[["g7", "stage"]])
    classifier = selector.estimator_
    assert classifier.get_support(indices=True).tolist() == [7, 30]
    assert classifier.feature_importances_[7] > classifier.feature_importances_[30]
    assert classifier.feature_importances_[classifier.get_support()].sum() == pytest.approx(1)


def test_an_anndata_gives_the_model_of_its_matrix(cells):
    classifier = TeamClassifier(1, **QUICK).fit(cells, "type")
    plain = TeamClassifier(1, **QUICK).fit(cells.X, y, feature_names=cells.var_names)
    assert str(classifier.model_) == str(plain.model_)
    assert cells.var_names[classifier.get_support()].tolist() == ["CD19"]
    cells.obs["called"] = classifier.predict(cells[:, ::-1])
    assert cells.obs["called"].tolist() == plain.predict(cells.X).tolist()
    assert classifier.score(cells, "type") > 0.9
    with pytest.raises(HandfulError, match=r"no column 'Type'\. Did you mean 'type'"):
        classifier.fit(cells, "Type")


def test_a_projector_takes_a_backed_anndata(cells, tmp_path):
    cells.write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    projector = FormulaProjector(1, **QUICK).fit(backed, y)
    np.testing.assert_array_equal(projector.transform(backed), projector.transform(cells.X))


def test_required_columns_come_from_obs(cells):
    panel = cells.var_names != "B2M"
    classifier = TeamClassifier(1, only=panel, require=["sex", "age"], **QUICK).fit(cells, "type")
    assert set(classifier.model_.columns) == {"CD19", "sex", "age"}
    frame = cells.to_df().join(cells.obs)
    np.testing.assert_allclose(classifier.predict_proba(cells), classifier.predict_proba(frame))


def test_a_model_reads_its_own_layer_and_keeps_the_cells_names(cells):
    cells.layers["counts"], cells.X = cells.X.copy(), cells.X * 0
    data = read(cells, target="type", layer="counts")
    classifier = TeamClassifier(1, **QUICK).fit(data.X, data.y)
    table = classifier.model_.explain(cells)
    assert table.index.equals(cells.obs_names)
    assert np.mean(table["prediction"] == y) == classifier.score(cells, "type") > 0.9


def test_a_pipeline_that_loses_the_names_is_told_how_to_keep_them():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["age", "mass"])
    pipeline = make_pipeline(SimpleImputer(), TeamClassifier(1, max_generations=1, random_state=0))
    advice = 'set_output(transform="pandas")'
    assert advice in str(pipeline.fit(rows, rows.age > 0)[-1].model_)
    with pytest.raises(HandfulError, match="set_output"):
        pipeline.set_params(teamclassifier__require=["age"]).fit(rows, rows.age > 0)
    model = pipeline.set_output(transform="pandas").fit(rows, rows.age > 0)[-1].model_
    assert "age" in model.columns
    assert advice not in str(model)
