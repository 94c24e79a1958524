package show

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

const gap = "  "

// Align returns a line for each row.
// The columns whose indexes are in toRight are aligned to the right.
func Align(rows [][]string, toRight ...int) string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	var table strings.Builder
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell))
			if slices.Contains(toRight, i) {
				cells[i] = padding + cell
			} else {
				cells[i] = cell + padding
			}
		}
		table.WriteString(strings.TrimRight(strings.Join(cells, gap), " ") + "\n")
	}
	return table.String()
}
