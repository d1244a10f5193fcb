"""Uses the Fashion-MNIST page in headless Chromium. tools/browser --check gives it the native program's output.

    classify CHECKPOINT | browser.py PAGE_FOLDER SCREENSHOT
"""

import os
import re
import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.wait import WebDriverWait

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Two legs and a waist, in steps from the middle of the pad.
TROUSERS = [(-30, 120), (0, -240), (30, 0), (30, 0), (0, 240), (0, -200), (-60, 0), (0, -20), (60, 0)]


def open_browser() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in ["--headless", "--disable-gpu", "--window-size=1180,860", *OFFLINE, *as_root]:
        options.add_argument(flag)
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        sys.exit(f"{what}: the page has {found!r}, and not {wanted!r}.")


def use(browser: webdriver.Chrome, native_answers: list[str], screenshot: str) -> None:
    def text_of(name: str) -> str:
        return str(browser.find_element("id", name).get_property("textContent"))

    WebDriverWait(browser, 60).until(lambda _: not text_of("caption").startswith("Loading"))
    expect("At the start", text_of("caption"), "Test picture 0, labelled ankle boot")
    for button, answer in zip(browser.find_elements("css selector", "#pictures button"), native_answers):
        button.click()
        expect(text_of("caption"), text_of("answer"), answer)
    runs = re.findall(r"mean pixel: \[[\d.]+\]\nlogits: \[\[(?:\S+ ){9}\S+\]\]\nclass, chance: .*\n", text_of("prints"))
    expect("Runs that printed", len(runs), 1 + len(native_answers))

    browser.find_element("id", "clear").click()
    pen = webdriver.ActionChains(browser, duration=0).move_to_element(browser.find_element("id", "pad"))
    pen.move_by_offset(*TROUSERS[0]).click_and_hold()
    for step in TROUSERS[1:]:
        pen.move_by_offset(*step)
    pen.release().perform()
    browser.save_screenshot(screenshot)
    expect("A drawing", (text_of("caption"), text_of("answer")), ("Your drawing", "trouser"))
    expect("The console", browser.get_log("browser"), [])


def main(page: str, screenshot: str) -> None:
    native_answers = re.findall(r"picture \d+: (.+) \(", sys.stdin.read())
    if not native_answers:
        sys.exit("The native program gave no answers to compare with.")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=page)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with open_browser() as browser:
            browser.get(f"http://127.0.0.1:{server.server_port}/")
            use(browser, native_answers, screenshot)
    print(f"The page works. Its screenshot is {screenshot}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
