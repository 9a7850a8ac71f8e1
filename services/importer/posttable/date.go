package posttable

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// dateOrder says whether the day or the month comes first in 01/02/2026.
type dateOrder int

const (
	anyOrder dateOrder = iota // of a date that is written in another way, or reads the same in both
	dayFirst
	monthFirst
	eitherOrder // not settled
)

var (
	errNoDate = errors.New("is not a date; write it as 2026-03-01 10:15:00, or as Unix seconds or milliseconds")
	errNumber = errors.New("is a number, but not Unix time; if a spreadsheet wrote it, format the column as a date and export it again")
	errZone   = errors.New("has a time zone by name, and such names are ambiguous; export the dates in UTC or with an offset, as in +01:00")
	errRange  = errors.New("is not after 1970-01-01 and before the year 9999, so it may stand for a missing date")

	number = regexp.MustCompile(`^(\d+)(?:[.,](\d+))?$`)
	// clock matches the time of day, with its fraction, half of the day, zone and offset.
	clock = regexp.MustCompile(`(?i)(?:T|,? +(?:at )?)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: *([ap])\.?m\.?)?` +
		` *([a-z]+)?(?:([-+])(\d\d?):?(\d\d)?(?: \(.*\)| [a-z]+$)?)?`)
	weekday     = regexp.MustCompile(`(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +`)
	ordinal     = regexp.MustCompile(`(\d)(st|nd|rd|th)\b`)
	numericDate = regexp.MustCompile(`^\d\d?([-/. ]+)\d\d?[-/. ]+(\d\d|\d{4})$`)

	plainLayouts = []string{"2006 1 2", "2 Jan 2006", "Jan 2 2006", "2 January 2006", "January 2 2006", "2 Jan 06", "2006 Jan 2"}
)

// parseDate reads a time, which is in UTC unless it says otherwise. It also returns the order that the value shows:
// eitherOrder if both would fit, in which case the time is read in the given order.
func parseDate(value string, order dateOrder) (at time.Time, shown dateOrder, err error) {
	value = strings.Join(strings.Fields(value), " ") // spreadsheets put a narrow space before AM
	if m := number.FindStringSubmatch(value); m != nil {
		at, err = parseNumber(m[1], m[2])
	} else {
		var since time.Duration
		if value, since, err = cutClock(value); err == nil {
			at, shown, err = parseDay(value, order)
			at = at.Add(since)
		}
	}
	if err == nil && (at.UnixMicro() <= 0 || at.Year() > 9998) {
		err = errRange
	}
	return at.UTC(), shown, err
}

// parseNumber tells the unit by the number of digits.
func parseNumber(digits, fraction string) (time.Time, error) {
	const unixEpochJulianDay, secondsInDay = 2440587.5, 86400
	n, err := strconv.ParseInt(digits, 10, 64)
	switch size := len(digits); {
	case err != nil:
	case size == 7 && strings.HasPrefix(digits, "24"): // SQLite's julianday
		days := float64(n) - unixEpochJulianDay + float64(nanos(fraction))/1e9
		return time.Unix(0, int64(days*secondsInDay*1e9)).Round(time.Millisecond), nil
	case size == 8 || size == 14:
		if at, err := time.Parse("20060102150405"[:size], digits); err == nil {
			return at, nil
		}
	case size == 9 || size == 10:
		return time.Unix(n, int64(nanos(fraction))), nil
	case size == 13 || size == 12 && digits[0] > '2': // 202603011015 is a date without its seconds
		return time.UnixMilli(n), nil
	case size == 16:
		return time.UnixMicro(n), nil
	case size == 19:
		return time.Unix(0, n), nil
	}
	return time.Time{}, errNumber
}

func nanos(fraction string) time.Duration { return count((fraction + "000000000")[:9]) }

// count reads digits that a pattern has matched. None are 0.
func count(digits string) time.Duration {
	n, _ := strconv.Atoi(digits)
	return time.Duration(n)
}

// cutClock returns the value without its time of day, and how long after that day's start in UTC the time is.
func cutClock(value string) (day string, since time.Duration, err error) {
	m := clock.FindStringSubmatch(value)
	if m == nil {
		return value, 0, nil
	}
	hour, minute, second, half, zone := count(m[1]), count(m[2]), count(m[3]), strings.ToLower(m[5]), strings.ToUpper(m[6])
	switch {
	case zone != "" && zone != "Z" && zone != "UTC" && zone != "GMT":
		return "", 0, errZone
	case hour > 23 || minute > 59 || second > 60 || half != "" && hour > 12 || count(m[8]) > 15 || count(m[9]) > 59:
		return "", 0, errNoDate
	case half == "a":
		hour %= 12
	case half == "p":
		hour = hour%12 + 12
	}
	offset := count(m[8])*time.Hour + count(m[9])*time.Minute
	if m[7] == "-" {
		offset = -offset
	}
	day = strings.TrimSuffix(strings.TrimSpace(strings.Replace(value, m[0], " ", 1)), " UTC")
	return day, hour*time.Hour + minute*time.Minute + second*time.Second + nanos(m[4]) - offset, nil
}

func parseDay(value string, order dateOrder) (time.Time, dateOrder, error) {
	value = ordinal.ReplaceAllString(weekday.ReplaceAllString(value, ""), "$1")
	words := strings.Join(strings.FieldsFunc(value, func(c rune) bool { return strings.ContainsRune("-/., ", c) }), " ")
	m := numericDate.FindStringSubmatch(value)
	if m == nil {
		for _, layout := range plainLayouts {
			if at, err := time.Parse(layout, words); err == nil {
				return at, anyOrder, nil
			}
		}
		return time.Time{}, anyOrder, errNoDate
	}
	year := "2006"[4-len(m[2]):]
	if year == "06" && m[1] == "-" { // 26-03-01 may start with its year
		return time.Time{}, anyOrder, errNoDate
	}
	parse := func(layout string) (time.Time, bool) {
		date, err := time.Parse(layout+year, words)
		return date, err == nil
	}
	dmy, isDMY := parse("2 1 ")
	mdy, isMDY := parse("1 2 ")
	switch {
	case !isDMY && !isMDY:
		return time.Time{}, anyOrder, errNoDate
	case !isDMY:
		return mdy, monthFirst, nil
	case dmy.Equal(mdy):
		return dmy, anyOrder, nil
	case !isMDY, m[1][0] == '.' && order != monthFirst: // those who write dots put the day first
		return dmy, dayFirst, nil
	case order == monthFirst:
		return mdy, eitherOrder, nil
	}
	return dmy, eitherOrder, nil
}
