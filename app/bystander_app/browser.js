// What Streamlit has no setting for. Listeners on the window outlive every run, so they are added once.
if (!window.bystanderListens) {
  window.bystanderListens = true;

  // A button acts at once, so the rest of a double click, or a held key, would act on whatever takes its place.
  addEventListener("click", (event) => {
    const button = event.target.closest("[data-testid=stButton]");
    if (event.detail > 1 && button && !button.closest("[class*=st-key-skip]")) event.stopImmediatePropagation();
  }, true);
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key.length === 1 && !event.target.matches("input, textarea")) {
      event.stopImmediatePropagation();
    }
  }, true);

  // Enter gives the keys back to the verdicts, whether or not the note has changed.
  addEventListener("keydown", (event) => {
    if (event.key === "Enter" && !event.isComposing && event.target.matches("input[aria-label=Note]")) {
      setTimeout(() => event.target.blur());
    }
  }, true);

  // A link of the top bar that is copied, or opened in a new tab, must name its audit. The bar may be drawn before
  // this script arrives, and is drawn anew when the window's width changes.
  const nameAuditInLinks = () => {
    const audit = new URLSearchParams(location.search).get("audit");
    const search = audit ? `?${new URLSearchParams({ audit })}` : "";
    for (const link of document.querySelectorAll("a[data-testid^=stTopNav]")) {
      if (link.search !== search) link.search = search;
    }
  };
  nameAuditInLinks();
  new MutationObserver(nameAuditInLinks).observe(document.body, {
    subtree: true,
    childList: true,
    attributeFilter: ["href", "data-test-script-state"],
  });
}
