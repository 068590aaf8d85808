// Where a person is. The address after # holds a view and its values; the history entry holds the scroll position.

export function query(values) {
  const text = String(new URLSearchParams(Object.entries(values).filter(([, value]) => value)));
  return text && `?${text}`;
}

export const address = (view, values = {}) => `#/${view}${query(values)}`;

export function here() {
  const [, view, search] = location.hash.match(/^#\/?([^?]*)\??(.*)/) ?? [];
  return { view, values: Object.fromEntries(new URLSearchParams(search)) };
}

// Change the address without leaving the view.
export const setValues = (values) => history.replaceState(history.state, "", address(here().view, values));

// Once the view has its content, go back to where it was left. From then on, note where it is.
export function keepPlace(root, signal) {
  const { top = 0, link } = history.state ?? {};
  const remember = (link) => history.replaceState({ top: scrollY, link }, "");
  const restore = () => {
    [...root.querySelectorAll("a")].find((each) => each.hash === link)?.focus({ preventScroll: true });
    scrollTo(0, top);
    remember(link);
    // A scroll may end after a link has been followed, and the new entry has no state yet.
    addEventListener("scrollend", () => history.state && remember(history.state.link), { signal });
    addEventListener("click", ({ target }) => remember(target.closest("a")?.hash), { signal, capture: true });
  };
  history.scrollRestoration = "manual";
  root.addEventListener("shown", restore, { signal, once: true });
}
