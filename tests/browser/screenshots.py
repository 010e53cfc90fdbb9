"""Takes the README's pictures: `make && PYTHONPATH=. python3 tests/browser/screenshots.py`.

Needs python3-pil, and fonts-inter for the same look.
"""

import io

from PIL import Image

from tests.browser import samples
from tests.browser.browser import Api, Browser
from tests.cases import tracks
from tests.support.daemon import ROOT, Daemon

WIDTH, SCALE, MARGIN = 1280, 1.5, 14


def save(browser, page, last_part, name):
    """A page, down to the end of one of its parts."""
    browser.emulate(WIDTH, 2400, scale=SCALE)
    browser.open(page)
    browser.find(f"{last_part} canvas")
    browser.settle()
    bottom = browser.script("return arguments[0].getBoundingClientRect().bottom", browser.find(last_part)) + MARGIN
    shot = Image.open(io.BytesIO(browser.driver.get_screenshot_as_png())).convert("RGB")
    picture = shot.crop((0, 0, shot.width, round(SCALE * bottom)))
    path = ROOT / "docs/images" / name
    path.parent.mkdir(exist_ok=True)
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1000, dither=Image.Dither.NONE).save(path, optimize=True)
    print(f"{path}: {path.stat().st_size // 1000} KB")


def main():
    with Daemon() as daemon:
        api = Api(daemon.url, daemon.token)
        file = samples.spring_file(("Time (s)", "Position (m)"), noise=0.02, rows=90, seconds=4.5)
        pinn = {
            "kind": "pinn",
            "name": "Damped spring, fitted and extrapolated",
            "equations": ["x'' + c*x' + k*(x - rest) = 0"],
            "unknowns": ["c", "k", "rest"],
            "data": {
                "dataset": api("POST", "/datasets", content=file)["id"],
                "columns": {"t": "Time (s)", "x": "Position (m)"},
            },
            "domain": [0, 10],
        }
        fit = api.run(pinn)
        beads = tracks.make("landscape")
        beads.seen = beads.seen[:25]
        aether = beads.job() | {"name": "Beads hopping between wells"}
        aether["data"]["dataset"] = api("POST", "/datasets", content=beads.csv())["id"]
        field = api.run(aether)
        with Browser(daemon.url) as browser:
            browser.sign_in(daemon.token)
            save(browser, f"jobs/{fit['id']}", "[aria-label='Equation residual']", "pinn.png")
            save(browser, f"jobs/{field['id']}?tracks=0", "[aria-label=Field]", "aether.png")


if __name__ == "__main__":
    main()
