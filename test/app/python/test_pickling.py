import pickle
import shutil

import pytest
import tract_cpp
from numpy.testing import assert_array_equal


def copied(value):
    return pickle.loads(pickle.dumps(value))


def test_a_pickle_holds_the_files_options_and_state(data, tmp_path):
    folder = shutil.copytree(data / "tally", tmp_path / "tally")
    model = tract_cpp.load(folder)
    model.run([1, 1])
    pickles = pickle.dumps(model), pickle.dumps(tract_cpp.load(folder / "saved_model.pb", signature="name"))
    shutil.rmtree(folder)
    tally, names = (copied(pickle.loads(saved)) for saved in pickles)
    assert_array_equal(tally.run([1, 1])["total"], [14, 14])
    assert names.run(0)["name"] == tract_cpp.load(data / "tally", signature="name").run(0)["name"]


def test_a_pickle_holds_the_assets(data):
    model = copied(tract_cpp.load(data / "vocabulary", inputs="ParseExample/ParseExampleV2", outputs="weight"))
    assert_array_equal(model.run(["dog", "cat", "unheard"])["weight"], [2, 0.5, 0])


def test_a_pickle_leaves_out_what_an_asset_only_links_to(data, tmp_path):
    folder = shutil.copytree(data / "vocabulary", tmp_path / "vocabulary")
    (tmp_path / "private").write_text("not for the workers")
    (folder / "assets" / "link").symlink_to(tmp_path / "private")
    assert b"not for the workers" not in pickle.dumps(tract_cpp.load(folder))


def test_a_pickle_follows_links_and_survives_a_change_of_folder(data, tmp_path, monkeypatch):
    (tmp_path / "lone").mkdir()
    (tmp_path / "lone/saved_model.pb").symlink_to(data / "tally/saved_model.pb")
    (tmp_path / "latest").symlink_to(data / "tally")
    monkeypatch.chdir(tmp_path / "lone")
    models = [tract_cpp.load(path) for path in (".", "saved_model.pb", "../latest")]
    monkeypatch.chdir("/")
    for model in models:
        assert_array_equal(copied(model).run([1, 1])["total"], [12, 12])


def test_a_pickle_holds_another_checkpoint(data, tmp_path):
    shutil.copytree(data / "tally/variables", tmp_path / "weights")
    model = tract_cpp.load(data / "tally", checkpoint=tmp_path / "weights/variables")
    assert_array_equal(copied(model).run([1, 1])["total"], [12, 12])


def test_a_graph_that_is_overwritten_stays_as_it_was_loaded(examples, recorded, tmp_path):
    model = tract_cpp.load(shutil.copy(examples / "digits.pb", tmp_path))
    shutil.copy(examples / "keywords.pb", tmp_path / "digits.pb")
    tract_cpp.assert_agree(model, recorded)
    tract_cpp.assert_agree(copied(model), recorded)


def test_weights_that_have_changed_are_not_pickled(data, tmp_path):
    folder = shutil.copytree(data / "tally", tmp_path / "tally")
    model = tract_cpp.load(folder)
    (folder / "variables/variables.data-00000-of-00001").write_bytes(b"newer")
    with pytest.raises(tract_cpp.Error, match="has changed or gone since the model was loaded"):
        pickle.dumps(model)


def test_an_error_comes_back_whole_from_a_worker():
    error = copied(tract_cpp.UsageError("cause", "hint", "node", "Op", ["detail"]))
    assert type(error) is tract_cpp.UsageError
    assert (error.node, error.op, str(error)) == ("node", "Op", "cause\n  detail\n  hint: hint")
