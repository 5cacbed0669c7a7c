"""The size of the report for a tall table, and how long it takes to write, open and click."""

import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import datasets
from playwright.sync_api import sync_playwright

import handful

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
SWITCH = """async () => {
    const start = performance.now();
    byId("model").selectedIndex = REPORT.chosen ? 0 : REPORT.models.length - 1;
    await showModel();
    await new Promise((resume) => requestAnimationFrame(() => setTimeout(resume)));
    return (performance.now() - start) / 1000;
}"""


def in_browser(path):
    """Seconds until every figure is drawn, and to switch to another model."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page()
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]", timeout=120_000)
        return time.perf_counter() - start, page.evaluate(SWITCH)


def main():
    parser = datasets.parser(__doc__)
    parser.add_argument("--set", default="shuttle")
    parser.add_argument("--generations", type=int, default=5)
    asked = parser.parse_args()
    data = handful.read(asked.data / f"{asked.set}.npz")
    print(f"{asked.set}: {data.X.n_rows:,} rows, 5 folds, {asked.generations} generations\n")
    print("| Report | MB | Write, s | Draw all, s | Switch model, s |\n|---|--:|--:|--:|--:|")
    for name, kind in {
        "Team": handful.TeamClassifier,
        "Projection": handful.FormulaProjector,
    }.items():
        estimator = kind(max_generations=asked.generations, random_state=0)
        study = handful.validate(estimator, data.X, data.y)
        with TemporaryDirectory() as folder:
            path, start = Path(folder, "report.html"), time.perf_counter()
            handful.report.write(study, path, data=data)
            figures = path.stat().st_size / 1e6, time.perf_counter() - start, *in_browser(path)
        print(f"| {name} | {' | '.join(f'{it:.2f}' for it in figures)} |", flush=True)


if __name__ == "__main__":
    main()
