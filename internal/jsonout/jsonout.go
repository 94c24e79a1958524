// Package jsonout writes the JSON that commands print and save.
package jsonout

import (
	"encoding/json"
	"io"
)

// Write indents by two spaces, and leaves <, > and & as they are.
func Write(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
