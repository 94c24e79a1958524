package show

// Version is the version of the binary, and of the plugins and editor clients that ship with it.
const Version = "0.3.0"
