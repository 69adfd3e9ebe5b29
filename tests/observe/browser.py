"""Chromium, driven through the DevTools protocol on a pipe. Its input is trusted, as a person's is."""

import fcntl
import json
import os
import select
import subprocess

CTRL, SHIFT = 2, 8
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "PageDown": 34, "ArrowLeft": 37, "ArrowUp": 38,
             "ArrowRight": 39, "ArrowDown": 40, "+": 187, "-": 189}
PATIENCE_S = 60


class Browser:
    def __init__(self, empty_folder):
        (commands, to_browser), (self.replies, from_browser) = os.pipe(), os.pipe()

        def give_pipes():
            for number, end in enumerate([fcntl.fcntl(end, fcntl.F_DUPFD, 5) for end in (commands, from_browser)], 3):
                os.dup2(end, number)

        self.process = subprocess.Popen(
            ["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
             "--disable-background-networking", "--disable-component-update", f"--user-data-dir={empty_folder}",
             *["--no-sandbox"] * (os.geteuid() == 0), "--disable-smooth-scrolling", "--remote-debugging-pipe",
             "about:blank"],
            preexec_fn=give_pipes, close_fds=False, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(commands)
        os.close(from_browser)
        self.commands = open(to_browser, "wb")
        self.unread, self.calls, self.session, self.errors, self.has_loaded = b"", 0, {}, [], False
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Page.enable")
        self.call("Runtime.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def close(self):
        self.commands.close()  # on which it quits
        self.process.wait(PATIENCE_S)
        os.close(self.replies)

    def receive(self):
        while b"\0" not in self.unread:
            more = select.select([self.replies], [], [], PATIENCE_S)[0] and os.read(self.replies, 1 << 20)
            assert more, "Chromium does not answer"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if message.get("method") == "Runtime.exceptionThrown":
            self.errors.append(message["params"])
        self.has_loaded |= message.get("method") == "Page.loadEventFired"
        return message

    def call(self, method, **params):
        self.calls += 1
        self.commands.write(json.dumps({"id": self.calls, "method": method, "params": params, **self.session}).encode())
        self.commands.write(b"\0")
        self.commands.flush()
        while (reply := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def value(self, expression):
        reply = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def wait_for(self, condition):
        self.value(f"new Promise(function look(done) {{ ({condition}) ? done() : setTimeout(look, 10, done); }})")

    def settle(self):
        self.value("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def open(self, page, width=1400, height=900, scale=1):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=scale, mobile=False)
        self.has_loaded = False
        self.call("Page.navigate", url=f"{page.as_uri()}?{self.calls}")  # a reload would keep the scrolling
        while not self.has_loaded:
            self.receive()
        self.settle()

    def press(self, *keys, modifiers=0):
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 and not modifiers & CTRL else ""
            common = {"key": key, "modifiers": modifiers, "windowsVirtualKeyCode": KEY_CODES.get(key) or ord(key.upper())}
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **common)
            self.call("Input.dispatchKeyEvent", type="keyUp", **common)

    def mouse(self, kind, x, y, **more):
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **more)

    def move(self, x, y):
        self.mouse("mouseMoved", x, y)

    def click(self, x, y, times=1):
        self.move(x, y)
        for count in range(1, times + 1):
            self.mouse("mousePressed", x, y, button="left", clickCount=count)
            self.mouse("mouseReleased", x, y, button="left", clickCount=count)

    def drag(self, x, y, to_x):
        self.move(x, y)
        self.mouse("mousePressed", x, y, button="left", clickCount=1)
        for step in (x + to_x) / 2, to_x:
            self.mouse("mouseMoved", step, y, button="left", buttons=1)
            self.settle()
        self.mouse("mouseReleased", to_x, y, button="left", clickCount=1)

    def wheel(self, x, y, down, modifiers=0):
        self.move(x, y)
        self.mouse("mouseWheel", x, y, deltaX=0, deltaY=down, modifiers=modifiers)
        self.settle()
