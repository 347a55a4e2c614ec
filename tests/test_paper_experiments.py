import runpy
from pathlib import Path

from matplotlib.image import imread

SCRIPT = Path(__file__).parents[1] / "examples" / "paper_experiments.py"


def test_quick_mode_prints_every_sweep_and_draws_three_figures(tmp_path, capsys):
    runpy.run_path(SCRIPT)["main"](["--quick", "--out", str(tmp_path)])
    printed = capsys.readouterr().out
    for word in ("oracle", "approximate", "kci", "rcit", "default", "rank", "n_locations"):
        assert word in printed
    assert "nan" not in printed.lower()
    assert [imread(picture).std() > 0.05 for picture in tmp_path.glob("*.png")] == [True] * 3
