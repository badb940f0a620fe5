"""Headless browsers that open local files, with their own traffic and telemetry switched off."""

import os
import shutil

from selenium import webdriver

# For each browser, the names of its program and of its driver. Given both paths, Selenium looks for no downloads.
PROGRAMS = {"chromium": (["chromium"], "chromedriver"), "firefox": (["firefox-esr", "firefox"], "geckodriver")}
CHROMIUM_FLAGS = [
    "headless",
    "disable-gpu",
    "disable-quic",
    "no-first-run",
    "disable-background-networking",
    "disable-sync",
    "disable-component-update",
    "disable-domain-reliability",
    "no-pings",
    "hide-scrollbars",
]
FIREFOX_OFF = [
    "app.normandy.enabled",
    "app.update.auto",
    "browser.region.update.enabled",
    "browser.search.update",
    "browser.safebrowsing.downloads.enabled",
    "browser.safebrowsing.malware.enabled",
    "browser.safebrowsing.phishing.enabled",
    "datareporting.healthreport.uploadEnabled",
    "datareporting.policy.dataSubmissionEnabled",
    "datareporting.usage.uploadEnabled",
    "dom.push.connection.enabled",
    "extensions.update.enabled",
    "media.gmp-manager.updateEnabled",
    "network.captive-portal-service.enabled",
    "network.connectivity-service.enabled",
    "toolkit.telemetry.enabled",
    "toolkit.telemetry.unified",
]


def paths(name):
    programs, driver = PROGRAMS[name]
    return next(filter(None, map(shutil.which, programs)), None), shutil.which(driver)


def start(name):
    os.environ |= {"SE_OFFLINE": "true", "SE_AVOID_STATS": "true"}
    program, driver = paths(name)
    options = webdriver.ChromeOptions() if name == "chromium" else webdriver.FirefoxOptions()
    options.binary_location = program
    options.enable_bidi = True  # It sets a viewport narrower than a window can be, and reports errors in both.
    if name == "firefox":
        options.add_argument("--headless")
        for preference in FIREFOX_OFF:
            options.set_preference(preference, False)
        options.set_preference("network.dns.disabled", True)
        options.set_preference("ui.useOverlayScrollbars", 1)
        return webdriver.Firefox(options, webdriver.FirefoxService(driver))
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Chromium's sandbox refuses to start as root.
    for flag in [*CHROMIUM_FLAGS, "host-resolver-rules=MAP * ~NOTFOUND", *["no-sandbox"] * is_root]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE", "performance": "ALL"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def resize(browser, width):
    viewport = {"width": width, "height": 900}
    browser.browsing_context.set_viewport(context=browser.current_window_handle, viewport=viewport)
