"""Headless Chromium, driven through a chromedriver of our own on loopback."""

import base64
import json
import re
import shutil
import subprocess
import urllib.error
import urllib.request

from common import ENVIRONMENT, SCRATCH, TIMEOUT, scratch, skip_without

TAB, ENTER = "\ue004", "\ue007"
# The sandbox cannot start as root. The others keep the browser itself off the network.
OPTIONS = ["--headless=new", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
           "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
           "--host-resolver-rules=MAP * ~NOTFOUND", "--hide-scrollbars"]


class Browser:
    def __init__(self):
        driver = shutil.which("chromedriver") or skip_without("chromedriver")
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.driver = subprocess.Popen([driver, "--port=0"], stdout=subprocess.PIPE, text=True,
                                       env={**ENVIRONMENT, "TMPDIR": str(SCRATCH)})
        try:
            started = (re.search(r"successfully on port (\d+)", line)
                       for line in self.driver.stdout)
            self.url = f"http://127.0.0.1:{next(filter(None, started))[1]}/session"
            session = self.call("", capabilities={"alwaysMatch": {
                "goog:chromeOptions": {"args": [*OPTIONS, f"--user-data-dir={scratch()}"]},
                "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"}}})
        except BaseException:
            self.stop_driver()
            raise
        self.url += "/" + session["sessionId"]

    def stop_driver(self):
        self.driver.terminate()
        self.driver.wait()
        self.driver.stdout.close()

    def close(self):
        try:
            self.call("", "DELETE")
        finally:
            self.stop_driver()

    def call(self, path, method="POST", **body):
        data = json.dumps(body).encode() if method == "POST" else None
        request = urllib.request.Request(self.url + path, data, method=method)
        try:
            with self.opener.open(request, timeout=TIMEOUT) as response:
                return json.load(response)["value"]
        except urllib.error.HTTPError as error:
            raise AssertionError(f"{path}: {json.load(error)['value']['message']}") from None

    def devtools(self, command, **parameters):
        return self.call("/goog/cdp/execute", cmd=command, params=parameters)

    def open(self, path, fragment="", width=1280, height=900, scheme="light"):
        self.call("/url", url="about:blank")
        self.devtools("Emulation.setDeviceMetricsOverride", width=width, height=height,
                      deviceScaleFactor=1, mobile=False)
        self.devtools("Emulation.setEmulatedMedia",
                      features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.requests()
        self.call("/url", url=path.as_uri() + fragment)

    def value(self, expression, *arguments):
        """Evaluated after the events that are waiting, such as a change of the fragment."""
        script = f"return new Promise((go) => setTimeout(go)).then(() => {expression})"
        return self.call("/execute/sync", script=script, args=arguments)

    def texts(self, selector):
        """Of the elements that show."""
        return self.value("[...document.querySelectorAll(arguments[0])]"
                          ".filter((e) => e.getClientRects().length).map((e) => e.textContent)",
                          selector)

    def is_in_sight(self, selector):
        """Whether the first match's middle is on the screen, with nothing over it."""
        return self.value(
            "((e, box = e.getBoundingClientRect()) => e.contains(document.elementFromPoint("
            "box.left + Math.min(box.width / 2, 100), box.top + box.height / 2)))"
            "(document.querySelector(arguments[0]))", selector)

    def element(self, xpath):
        return "/element/" + next(iter(self.call("/element", using="xpath", value=xpath).values()))

    def click(self, xpath):
        self.call(self.element(xpath) + "/click")

    def press(self, keys):
        actions = [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")]
        self.call("/actions", actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    def console(self):
        """What was logged since the last call."""
        return [entry["message"] for entry in self.call("/se/log", type="browser")]

    def requests(self):
        """The URLs that were asked for since the last call."""
        events = [json.loads(entry["message"])["message"]
                  for entry in self.call("/se/log", type="performance")]
        return [event["params"]["request"]["url"] for event in events
                if event["method"] == "Network.requestWillBeSent"]

    def screenshot(self):
        return base64.b64decode(self.call("/screenshot", "GET"))
