// Shows the notices of index.js, which runs in OpenCode's server, in the terminal interface.

/** @import { TuiContext } from "./host.js" */

export default {
  id: "tokenstamp",

  /** @param {TuiContext} ctx */
  setup: (ctx) => ctx.data?.on("rpc.tokenstamp.notice", (event) => ctx.ui.toast.show(event.data)),
};
