/**
 * When what has the focus is removed, as a cancelled job's row is, this gives it to the card around it.
 * The browser would send it back to the top of the page.
 */
export function keepFocus(): void {
  let last: { element: Element; card: HTMLElement | null } | undefined;
  document.addEventListener("focusin", ({ target }) => {
    if (target instanceof Element) last = { element: target, card: target.closest(".card") };
  });
  new MutationObserver(() => {
    if (!last?.card?.isConnected || last.element.isConnected || document.activeElement !== document.body)
      return;
    last.card.tabIndex = -1;
    last.card.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}
