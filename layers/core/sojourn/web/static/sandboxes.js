// The start page and the viewer are one document, so that the files just dropped are still at hand to be read again.

import { ROOT } from "./api.js";
import { Start } from "./start.js";
import { html, mount, useEffect, useState } from "./ui.js";
import { Viewer } from "./viewer.js";

function Page() {
  const [address, setAddress] = useState(location.href);
  // Also fired when only the part after the # changes, as when a whole link is pasted over a cut one.
  useEffect(() => addEventListener("popstate", () => setAddress(location.href)), []);
  const id = location.pathname.slice(ROOT.pathname.length).match(/^view\/([^/]+)/)?.[1];
  return id ? html`<${Viewer} key=${address} id=${id} />` : html`<${Start} />`;
}

// Relative links would otherwise follow the address as it changes.
for (const link of document.querySelectorAll("nav a")) link.setAttribute("href", link.href);
mount(Page);
