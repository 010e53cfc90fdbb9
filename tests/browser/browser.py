"""Headless Chromium on the dashboard, for the tests, the benchmark and the screenshots."""

import base64
import os
import shutil

import httpx
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = [
    "--headless=new",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_SECONDS = 60

DROP_FILE = """
const [name, content] = arguments;
const dataTransfer = new DataTransfer();
dataTransfer.items.add(new File([Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0))], name));
document.querySelector(".drop-zone").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
"""


class Api:
    """Sets the scene through HTTP. A call returns the reply's JSON, and fails on a refusal."""

    def __init__(self, url, token):
        self.http = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=320)
        self.token = token

    def __call__(self, method, path, body=None, **options):
        reply = self.http.request(method, path, json=body, **options)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def start(self, spec):
        return self("POST", "/jobs", spec)

    def run(self, spec):
        job = self("POST", "/jobs?wait=300", spec)
        assert job["state"] == "succeeded", job
        return job


class Browser:
    """Use as `with Browser(daemon.url) as browser`. Whatever finds an element waits for it."""

    def __init__(self, url):
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium")
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.url = url
        self.driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        self.script = self.driver.execute_script
        self.emulate()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.driver.quit()

    def emulate(self, width=1280, height=900, scheme="light", scale=1):
        screen = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", media)

    def open(self, path):
        """Follows a link within the dashboard, and returns once the page before has gone."""
        if not self.driver.current_url.startswith(self.url):
            return self.driver.get(f"{self.url}/#/{path}")
        self.driver.execute_async_script(
            """const [hash, done] = arguments;
            addEventListener("hashchange", () => done(), {once: true});
            if (location.hash === hash) dispatchEvent(new Event("hashchange"));
            else location.hash = hash;""",
            f"#/{path}",
        )

    def sign_in(self, token):
        self.open("jobs")
        self.find(".top-bar, .sign-in")
        if self.all(".top-bar"):
            self.click("Sign out")
        self.type("[name=token]", token + Keys.ENTER)
        self.find(".top-bar")

    def wait(self, condition, what="a condition"):
        waiter = WebDriverWait(self.driver, PATIENCE_SECONDS, 0.05, [StaleElementReferenceException])
        return waiter.until(lambda _: condition(), f"waited in vain for {what}")

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector):
        return self.wait(lambda: self.all(selector), selector)[0]

    def gone(self, selector):
        self.wait(lambda: not self.all(selector), f"{selector} to go")

    def texts(self, selector):
        return self.script(
            "return [...document.querySelectorAll(arguments[0])].map((each) => each.innerText)", selector
        )

    def see(self, text, selector="body"):
        self.wait(lambda: any(text in shown for shown in self.texts(selector)), f"{text!r} in {selector}")

    def click(self, label, within="body"):
        """Presses the button or link that has this text or name."""
        named = f".//*[self::button or self::a or self::summary][normalize-space()='{label}' or @aria-label='{label}']"

        def press():
            found = self.find(within).find_elements(By.XPATH, named)
            return found and found[0].click() is None

        self.wait(press, f"{label!r} in {within}")

    def type(self, selector, text):
        self.find(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.BACKSPACE, text)

    def choose(self, selector, text):
        Select(self.find(selector)).select_by_visible_text(text)

    def chosen(self, selector):
        return Select(self.find(selector)).first_selected_option.text

    def drop(self, name, content):
        self.find(".drop-zone")
        self.script(DROP_FILE, name, base64.b64encode(content).decode())

    def picture(self, selector):
        """A canvas' pixels, to compare."""
        return self.script("return arguments[0].toDataURL()", self.find(selector))

    def settle(self):
        """Waits until nothing is loading and the page has been painted."""
        self.wait(lambda: self.all("main") and not self.all(".loading"), "the page to load")
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")

    def console_errors(self):
        return [entry for entry in self.driver.get_log("browser") if entry["level"] in ("SEVERE", "WARNING")]
