package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

// quantity is a number that may have commas between its thousands, and end in k, M, G or B for a billion, or %.
type quantity float64

var (
	thousands = regexp.MustCompile(`^\d{1,3}(,\d{3})+(\D|$)`)
	// cutThousands is what a list, which is split at commas, leaves of a number such as 10,000.
	cutThousands = regexp.MustCompile(`^0\d\d$`)
)

// Decode implements kong.MapperValue. Its error repeats the flag's help, which has the unit.
func (q *quantity) Decode(ctx *kong.DecodeContext) error {
	var text string
	if err := ctx.Scan.PopValueInto("number", &text); err != nil {
		return err
	}
	if cutThousands.MatchString(text) {
		return fmt.Errorf("%q looks like the end of a number: commas separate a list's values, so write 10000 or 10k in place of 10,000", text)
	}
	n, err := parseQuantity(text)
	if err != nil {
		return fmt.Errorf("%w. %s", err, ctx.Value.Help)
	}
	*q = quantity(n)
	return nil
}

func parseQuantity(text string) (float64, error) {
	number := strings.NewReplacer("k", "e3", "m", "e6", "g", "e9", "b", "e9", "t", "e12", "%", "e-2", " ", "").Replace(strings.ToLower(text))
	if thousands.MatchString(number) {
		number = strings.ReplaceAll(number, ",", "")
	}
	n, err := strconv.ParseFloat(number, 64)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number such as 1200, 250k, 3M or 50%%", text)
	}
	return n, nil
}

func wholeNumbers(all []quantity) (whole []int64) {
	for _, q := range all {
		whole = append(whole, int64(q))
	}
	return whole
}
