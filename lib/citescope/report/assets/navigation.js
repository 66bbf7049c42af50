// The URL fragment holds what is open: "#heading-id", or "#kind=value" for an entry. So Back and bookmarks work.

/** Handlers of "#kind=value" by kind; they receive the value and whether the user asked to go there. */
const routes = new Map();
let isJumpPending = false;

const getAddress = (kind, value) => `#${kind}=${encodeURIComponent(value)}`;

/** Moves to `address`. After a jump the target gets the focus; after Back the browser restores it and the scroll position. */
function navigateTo(address, isJump = true) {
  isJumpPending = isJump;
  if (location.hash === address) followAddress();
  else location.hash = address;
}

function focusElement(element) {
  if (!element.hasAttribute("tabindex")) element.tabIndex = -1;
  element.scrollIntoView();
  element.focus({ preventScroll: true });
}

function followAddress() {
  const isJump = isJumpPending;
  isJumpPending = false;
  const [, kind, encodedValue] = location.hash.match(/^#(\w+)=(.*)$/) ?? [];
  if (routes.has(kind)) {
    // URLSearchParams, unlike decodeURIComponent, accepts a malformed escape.
    routes.get(kind)(new URLSearchParams(`value=${encodedValue}`).get("value"), isJump);
    return;
  }
  routes.get("page")?.(location.hash);
  const target = getElement(location.hash.slice(1));
  if (target && isJump) focusElement(target);
}

const contentsButton = document.querySelector("nav button");
contentsButton.onclick = () => { contentsButton.ariaExpanded = contentsButton.ariaExpanded !== "true"; };

// Inside a notebook's frame, following a link to "#part" would load the notebook itself.
document.addEventListener("click", (event) => {
  const address = event.target.closest("a")?.getAttribute("href");
  if (!address?.startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  contentsButton.ariaExpanded = false;
  navigateTo(address);
});
addEventListener("hashchange", followAddress);
