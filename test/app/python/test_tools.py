import html
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tract_cpp


def test_a_model_agrees_with_each_kind_of_reference(digits, examples, recorded, tmp_path):
    shutil.copy(examples / "digits_io.npz", tmp_path)
    for reference in (None, recorded, examples / "digits_io.npz", tmp_path, examples / "digits.pb", digits):
        verdict = tract_cpp.assert_agree(digits, reference)
        assert [(output.name, output.holds) for output in verdict.samples[0].outputs] == [("probabilities", True)]
    tract_cpp.assert_agree(examples / "digits.pb", {"probabilities": recorded["probabilities"]}, recorded["image"])


def test_a_difference_fails_and_is_named(digits, recorded, graph):
    wrong = {**recorded, "probabilities": recorded["probabilities"] + np.float32(0.01)}
    with pytest.raises(AssertionError, match="the output 'probabilities'"):
        tract_cpp.assert_agree(digits, wrong)
    assert digits.compare(wrong).samples[0].outputs[0].max_absolute_error == pytest.approx(0.01, rel=1e-3)
    assert digits.compare(wrong, atol=0.02)
    leaky = 'node { name: "h" op: "LeakyRelu" input: "x" attr { key: "alpha" value { f: %s } } }'
    first, second = (graph("Neg", nodes=leaky % alpha, operands="h") for alpha in (0.1, 0.2))
    verdict = first.compare(second, [-0.5, 1.5])
    assert not verdict and verdict.samples[0].first_divergence.name == "h"


def test_a_check_that_would_see_nothing_does_not_pass(digits, examples, recorded):
    assert not digits.compare({"image": recorded["image"]})
    with pytest.raises(tract_cpp.UsageError, match="with itself"):
        tract_cpp.load(examples / "digits.pb", stage="type").compare()
    with pytest.raises(tract_cpp.UsageError, match="outputs="):
        digits.compare(tract_cpp.load(examples / "digits.pb", outputs="pool1"))


def test_a_model_is_timed_on_its_inputs(digits):
    images = np.zeros((3, 28, 28, 1), "float32")
    timing = digits.bench(images, seconds=0.02)
    assert timing.inputs[0].shape == images.shape
    assert 0 < timing.min <= timing.median <= timing.max and timing.iterations > 0
    assert sum(step.multiply_adds for step in digits.profile(images, seconds=0.02)) > 3 * 28 * 28 * 72


@pytest.mark.parametrize("name", ["small.pb", "small.pbtxt"])
def test_an_export_computes_the_same(digits, recorded, tmp_path, name):
    export = digits.export(tmp_path / name)
    assert export.is_verified and export.nodes_after < export.nodes_before
    assert (tmp_path / name).read_bytes().isascii() == name.endswith("txt")
    tract_cpp.assert_agree(tmp_path / name, recorded)


def test_an_export_spares_the_model_and_needs_verifying(examples, graph, tmp_path):
    path = shutil.copy(examples / "digits.pb", tmp_path)
    with pytest.raises(tract_cpp.UsageError, match="own files"):
        tract_cpp.load(path).export(path)
    with pytest.raises(tract_cpp.Error, match="not verified"):
        graph("Unheard").export(tmp_path / "new.pb")
    assert not (tmp_path / "new.pb").exists()
    assert not graph("Unheard").export(tmp_path / "new.pb", require_verification=False).is_verified


def test_a_notebook_shows_the_graph_as_it_was_cut(examples):
    cell = tract_cpp.load(examples / "digits.pb", outputs="pool1", sizes={"image_0": 5})._repr_html_()
    assert cell.startswith("<iframe") and cell.count("<") == 2
    assert "f32[5,14,14,8]" in html.unescape(cell) and "pool2" not in cell


def test_without_graphviz_a_notebook_shows_text(graph, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    cell = graph("<b>")._repr_html_()
    assert cell.startswith("<pre>") and "&lt;b&gt;" in cell and "Graphviz" in cell


def test_the_package_has_the_program_of_its_version(examples):
    version = subprocess.check_output([sys.executable, "-m", "tract_cpp", "--version"], text=True)
    assert version == f"tract {tract_cpp.__version__}\n"
    assert f'\nversion = "{tract_cpp.__version__}"\n' in (examples.parents[1] / "pyproject.toml").read_text()
