// Package bridge lets plugintest play the host without pluginapi exporting the
// means, which would then be promised to plugin authors.
package bridge

// Handle answers a call. It is set by pluginapi, whose types cannot be named here.
var Handle any

// Describe gives the manifest for a config and folders.
var Describe any
