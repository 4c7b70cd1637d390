// Package sources hands out the embedded source of the SDK and the bundled
// plugins, so that the module's root package need export nothing.
package sources

import "io/fs"

// Files is set by importing the module's root package.
var Files fs.FS
