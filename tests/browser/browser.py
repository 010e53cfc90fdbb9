"""A headless browser on the dashboard, for the tests, the benchmark and the screenshots."""

import base64
import json
import os
import tempfile
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from tests.browser.engines import ENGINES

PATIENCE_SECONDS = 60

DROP_FILE = """
const [files] = arguments;
const dataTransfer = new DataTransfer();
for (const [name, content] of files)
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

    def file(self, path, query=None):
        reply = self.http.get(path, params=query)
        assert reply.is_success, reply.text
        return reply.content

    def start(self, spec):
        return self("POST", "/jobs", spec)

    def run(self, spec):
        job = self("POST", "/jobs?wait=300", spec)
        assert job["state"] == "succeeded", job
        return job


class Browser:
    """Use as `with Browser(daemon.url) as browser`. Whatever finds an element waits for it."""

    def __init__(self, url):
        self.url = url
        self.folder = tempfile.TemporaryDirectory(prefix="fieldwork-downloads-")
        self.engine = ENGINES[os.environ.get("FIELDWORK_BROWSER", "chromium")](Path(self.folder.name))
        self.driver = self.engine.driver
        self.console_errors = self.engine.console_errors
        self.script = self.driver.execute_script
        self.emulate()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.driver.quit()
        self.folder.cleanup()

    def emulate(self, width=1280, height=900, scheme="light", scale=1):
        self.engine.emulate(width, height, scheme, scale)

    def open(self, path):
        """Follows a link within the dashboard, and returns once the page before has gone."""
        if not self.driver.current_url.startswith(self.url):
            return self.driver.get(f"{self.url}/#/{path}")
        self.driver.execute_async_script(
            """const [hash, done] = arguments;
            performance.clearResourceTimings();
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

        def attempt():
            found = self.find(within).find_elements(By.XPATH, named)
            return found and self.press(found[0])

        self.wait(attempt, f"{label!r} in {within}")

    def press(self, element):
        """Clicks it clear of the bars that stay on the screen."""
        self.script("arguments[0].scrollIntoView({block: 'center'})", element)
        element.click()
        return True

    def type(self, selector, text):
        element = self.find(selector)
        element.send_keys(Keys.CONTROL, "a")
        element.send_keys(Keys.BACKSPACE, text)

    def choose(self, selector, text):
        Select(self.find(selector)).select_by_visible_text(text)

    def chosen(self, selector):
        return Select(self.find(selector)).first_selected_option.text

    def value(self, selector):
        return self.find(selector).get_property("value")

    def drop(self, *names_and_contents):
        self.find(".drop-zone")
        names, contents = names_and_contents[::2], names_and_contents[1::2]
        self.script(
            DROP_FILE, [[name, base64.b64encode(data).decode()] for name, data in zip(names, contents, strict=True)]
        )

    def spec(self):
        """What the form would send."""
        self.click("JSON")
        text = self.value("dialog textarea")
        self.click("Close", "dialog")
        self.gone("dialog")
        return json.loads(text)

    def start_job(self):
        """Accepts any guess that the form asks about."""
        self.click("Start job")
        if self.all("dialog"):
            self.click("Yes, start")

    def download(self, label):
        """The name and the bytes of the file that this item of the menu saves."""

        def saved():
            files = list(Path(self.folder.name).glob("job-*"))
            return (
                len(files) == 1
                and files[0].suffix not in (".crdownload", ".part")
                and files[0].stat().st_size
                and files
            )

        self.click("Download")
        self.click(label)
        (file,) = self.wait(saved, label)
        content = file.read_bytes()
        file.unlink()
        return file.name, content

    def last_query(self, name):
        """The parameters of the page's latest request for a path that ends so."""
        addresses = map(urlsplit, self.script("return performance.getEntriesByType('resource').map(({name}) => name)"))
        return dict(parse_qsl([address.query for address in addresses if address.path.endswith(f"/{name}")][-1]))

    def picture(self, selector):
        """A canvas' pixels, to compare."""
        return self.script("return arguments[0].toDataURL()", self.find(selector))

    def settle(self):
        """Waits until nothing is loading and the page has been painted."""
        self.wait(lambda: self.all("main") and not self.all(".loading"), "the page to load")
        self.driver.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
