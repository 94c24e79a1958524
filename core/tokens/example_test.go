package tokens_test

import (
	"fmt"

	"github.com/tokenstamp/tokenstamp/core/tokens"
)

func ExampleCount() {
	fmt.Println(tokens.Count("An agent pays for tokens twice."))
	// Output: 7
}
