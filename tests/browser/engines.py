"""What differs between the browsers: starting one, its screen and its console."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service as ChromeService
from selenium.webdriver.firefox.service import Service as FirefoxService


class Chromium:
    FLAGS = (
        "--headless=new",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    )

    def __init__(self, folder):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in [*self.FLAGS, *["--no-sandbox"] * (os.geteuid() == 0)]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver = webdriver.Chrome(service=ChromeService(shutil.which("chromedriver")), options=options)
        self.driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})

    def emulate(self, width, height, scheme, scale):
        screen = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", media)

    def console_errors(self):
        return [entry for entry in self.driver.get_log("browser") if entry["level"] in ("SEVERE", "WARNING")]


class Firefox:
    # A window has a least width, so it is the page inside it that is sized.
    EMULATE = """
    const [width, height, dark] = arguments;
    Services.prefs.setIntPref("layout.css.prefers-color-scheme.content-override", dark ? 0 : 1);
    for (const [name, size] of [["width", width], ["height", height]])
      for (const bound of ["min", "max"]) gBrowser.selectedBrowser.style.setProperty(`${bound}-${name}`, `${size}px`);
    """

    def __init__(self, folder):
        options = webdriver.FirefoxOptions()
        options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
        options.add_argument("--headless")
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(folder))
        options.set_preference("browser.download.alwaysOpenPanel", False)
        options.set_preference("browser.download.viewableInternally.enabledTypes", "")
        self.log, self.lines_read = folder / ".log", 0
        program = os.environ.get("GECKODRIVER") or shutil.which("geckodriver")
        service = FirefoxService(program, service_args=["--allow-system-access"], log_path=str(self.log))
        self.driver = webdriver.Firefox(service=service, options=options)
        self.driver.set_window_size(1400, 1100)

    def emulate(self, width, height, scheme, _scale):
        with self.driver.context(self.driver.CONTEXT_CHROME):
            self.driver.execute_script(self.EMULATE, width, height, scheme == "dark")

    def console_errors(self):
        """Those since the last call. Firefox logs no failed requests, but it does log handled aborts."""
        lines = self.log.read_text(errors="replace").splitlines()
        news, self.lines_read = lines[self.lines_read :], len(lines)
        errors = [line for line in news if line.startswith("JavaScript error: http") and "AbortError" not in line]
        return [{"source": "javascript", "message": line} for line in errors]


ENGINES = {"chromium": Chromium, "firefox": Firefox}
