// The console works without this script, which only keeps parts of a page up to date.
//
// An element with an id and data-refresh="LINK" is replaced by its namesake on the page at that link,
// for as long as the new one has the attribute too. The status 204 says that nothing has changed.

const shortestPause = 2000; // milliseconds

/** @param {string} id */
async function keepFresh(id) {
  let pause = shortestPause;
  for (;;) {
    await new Promise((resume) => setTimeout(resume, pause));
    const link = document.getElementById(id)?.dataset.refresh;
    if (link === undefined) {
      watched.delete(id);
      return;
    }
    if (document.hidden) {
      continue;
    }
    const began = performance.now();
    const isCurrent = await refresh(id, link);
    document.getElementById(id)?.classList.toggle("stale", !isCurrent);
    watchAll();
    // A page that is slow to make is asked for less often.
    pause = Math.max(shortestPause, 10 * (performance.now() - began));
  }
}

/**
 * Reports whether the element is up to date afterwards.
 * @param {string} id
 * @param {string} link
 */
async function refresh(id, link) {
  try {
    const reply = await fetch(link, { headers: { "Deedlog-Refresh": "1" } });
    if (reply.status === 204) {
      return true;
    }
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const fresh = page.getElementById(id);
    const old = document.getElementById(id);
    if (!reply.ok || fresh === null || old === null) {
      return false;
    }
    replace(old, fresh);
    return true;
  } catch {
    return false;
  }
}

/**
 * Keeps the keyboard's focus, what was unfolded, and a window that follows the end of the page.
 * @param {HTMLElement} old
 * @param {HTMLElement} fresh
 */
function replace(old, fresh) {
  const root = document.documentElement;
  const followsEnd = scrollY > 0 && scrollY + innerHeight >= root.scrollHeight - 2;
  const focused = document.activeElement;
  const unfolded = Array.from(old.querySelectorAll("details"), (details) => details.open);
  const focusIndex = focused === null ? -1 : twinsOf(focused, old).indexOf(focused);

  old.replaceWith(fresh);

  fresh.querySelectorAll("details").forEach((details, i) => {
    details.open = unfolded[i] ?? details.open;
  });
  const twin = focused === null ? undefined : twinsOf(focused, fresh)[focusIndex];
  if (twin instanceof HTMLElement) {
    twin.focus({ preventScroll: true });
  }
  if (followsEnd) {
    scrollTo(0, root.scrollHeight);
  }
}

/**
 * Returns the elements within a parent that are of the same kind as one, and lead to the same place.
 * @param {Element} element
 * @param {Element} parent
 */
function twinsOf(element, parent) {
  const link = element.getAttribute("href");
  return Array.from(parent.getElementsByTagName(element.tagName)).filter((other) => other.getAttribute("href") === link);
}

/** @type {Set<string>} */
const watched = new Set();

function watchAll() {
  for (const { id } of document.querySelectorAll("[data-refresh]")) {
    if (!watched.has(id)) {
      watched.add(id);
      void keepFresh(id);
    }
  }
}

watchAll();
