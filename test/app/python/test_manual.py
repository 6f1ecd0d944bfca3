import re
import shutil
import subprocess
import sys


def test_the_manuals_programs_work(examples, tmp_path):
    """The Dask recipe is a program of its own. The other blocks make up one session."""
    blocks = re.findall(r"^```python\n(.*?)^```", (examples.parent / "python.md").read_text(), re.M | re.S)
    (recipe,) = (block for block in blocks if "dask" in block)
    shutil.copytree(examples, tmp_path, dirs_exist_ok=True)
    (tmp_path / "recipe.py").write_text(recipe)
    (tmp_path / "test_session.py").write_text("\n".join(block for block in blocks if block != recipe))
    subprocess.run([sys.executable, "-m", "pytest", "-q", "test_session.py"], cwd=tmp_path, check=True)
    assert subprocess.check_output([sys.executable, "recipe.py"], cwd=tmp_path, text=True) == "[7] [1000]\n"
