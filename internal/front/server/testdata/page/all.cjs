// Run by page_test.go, in one process so that all tests share a browser. PAGE_TESTS
// picks tests by name. With SCREENSHOTS set to a folder, they leave pictures there.

require("./demo.cjs");
require("./conversations.cjs");
require("./clicks.cjs");
require("./content.cjs");
require("./inspector.cjs");
