package skill_test

import (
	"fmt"
	"log"

	"github.com/tokenstamp/tokenstamp/core/skill"
)

func ExampleSkill_Restamp() {
	s, err := skill.Parse("---\nname: greet\nlicense: MIT\n---\nSay hello.\n")
	if err != nil {
		log.Fatal(err)
	}
	fix, err := s.Restamp(skill.Top)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(skill.Apply(s.Source, fix.Edits))
	// Output:
	// ---
	// name: greet
	// license: MIT
	// measured_tokens: 13
	// ---
	// Say hello.
}
