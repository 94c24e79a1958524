package excerpt

import "math"

// A place is a line of a source.
type place struct{ source, line int32 }

// A grade is a worth for each token, rounded to about one part in fifty.
type grade int

// gradeOf keeps the exponent and the first bits of the fraction. Positive floats sort as their bits do.
func gradeOf(density float32) grade { return grade(math.Float32bits(density) >> roundedBits) }

const (
	roundedBits = 18
	bestGrade   = grade(math.MaxInt32 >> roundedBits)
)

// A queue hands out lines, the best grade first. Unlike a heap it takes constant time for each.
type queue struct {
	byGrade [bestGrade + 1][]place
	top     grade // none is better, and it never rises
}

// push adds a line, unless it is worth nothing. One that is better than the top comes next.
func (q *queue) push(at place, g grade) {
	if g = min(g, q.top); g > 0 {
		q.byGrade[g] = append(q.byGrade[g], at)
	}
}

// pop returns the newest line of the top grade.
func (q *queue) pop() (at place, ok bool) {
	for ; q.top > 0; q.top-- {
		if lines := q.byGrade[q.top]; len(lines) > 0 {
			q.byGrade[q.top] = lines[:len(lines)-1]
			return lines[len(lines)-1], true
		}
		q.byGrade[q.top] = nil
	}
	return place{}, false
}
