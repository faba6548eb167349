package cell

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func read(t *testing.T, settings TimeSettings, text string) string {
	t.Helper()
	p, err := NewTimes(settings)
	require.NoError(t, err)
	nanos, err := p.Parse([]byte(text))
	if err != nil {
		return err.Error()
	}
	return string(AppendTime(nil, nanos))
}

func TestTimeSpellings(t *testing.T) {
	for want, texts := range map[string][]string{
		"2026-01-15T00:00:00Z": {
			"2026-01-15", "2026/1/15", "2026.01.15", "20260115", "15.01.2026", "1/15/2026", "15 Jan 2026", "15-JAN-2026",
			"15JAN2026", "January 15, 2026", "Thu, 15 Jan 2026", "2026-01-14T24:00:00", "1/15/2026 12:00 AM",
		},
		"2026-01-15T16:00:00Z": {
			"2026-01-15T16:00:00Z", "2026-01-15 16:00:00", "2026-01-15t16:00z", "2026-01-15T21:30:00+05:30",
			"2026-01-15T11:00:00-0500", "2026-01-15 17:00:00+01", "2026-01-15 17:00:00 +0100 CET", "2026-01-15 16:00:00 UTC",
			"2026-01-15T17:00:00+01:00[Europe/Paris]", "20260115T160000Z", "20260115160000", "20260115-16:00:00",
			"1/15/2026 4:00:00 PM", "Jan 15, 2026, 4:00\u202fpm", "Thu, 15 Jan 2026 16:00:00 GMT", "15/Jan/2026:09:00:00 -0700",
		},
		"2026-01-15T04:00:01.25Z": {
			"2026-01-15T04:00:01.25Z", "2026.01.15T04:00:01.250", "2026.01.15D04:00:01.250000000",
			"2026-01-15 04:00:01,25", "2026-01-15T04:00:01.2500000000001Z",
		},
		"2026-03-03T00:00:00Z":           {"03/03/2026"},
		"1969-12-31T23:59:59.5Z":         {"1969-12-31T23:59:59.5Z"},
		"2262-04-11T23:47:16.854775807Z": {"2262-04-11T23:47:16.854775807Z"},
	} {
		for _, text := range texts {
			assert.Equal(t, want, read(t, TimeSettings{}, text), text)
		}
	}
}

func TestTimeSettings(t *testing.T) {
	const newYork = "America/New_York"
	for _, c := range []struct {
		settings   TimeSettings
		text, want string
	}{
		{TimeSettings{}, "03/04/2026", "set dateOrder"},
		{TimeSettings{DateOrder: DayFirst}, "03/04/2026", "2026-04-03T00:00:00Z"},
		{TimeSettings{DateOrder: MonthFirst}, "03/04/2026", "2026-03-04T00:00:00Z"},
		{TimeSettings{DateOrder: MonthFirst}, "13/04/2026", "dateOrder"},
		{TimeSettings{}, "2026-02-30", "not a real date"},
		{TimeSettings{}, "2026-01-15T25:00:00Z", "not a real date"},
		{TimeSettings{}, "2016-12-31T23:59:60Z", "2017-01-01T00:00:00Z"},
		{TimeSettings{}, "2017-01-01T05:29:60.75+05:30", "2017-01-01T00:00:00Z"},
		{TimeSettings{}, "2016-12-31T23:58:60Z", "not a real date"},
		{TimeSettings{TimeFormat: "%d/%m/%y %T"}, "31/12/16 23:59:60.5", "2017-01-01T00:00:00Z"},
		{TimeSettings{TimeFormat: "%d/%m/%y %T"}, "31/12/16 23:30:60", "not a real date"},
		{TimeSettings{TimeFormat: "%Y%m%d %H%M%S%f"}, "20161231 235960250", "2017-01-01T00:00:00Z"},
		{TimeSettings{TimeFormat: "%Y%m%d %H%M%S%f"}, "20260105 093001050", "2026-01-05T09:30:01.05Z"},
		{TimeSettings{TimeFormat: "%Y%m%d %H%M%S%f"}, "20260105 093001", "2026-01-05T09:30:01Z"},
		{TimeSettings{TimeFormat: "%Y%m%d %H%M%S%f"}, "20260105 0930", "does not match"},
		{TimeSettings{TimeFormat: "%Y%m%d%H%M%S%6f%z"}, "20260105093001000250+0100", "2026-01-05T08:30:01.00025Z"},
		{TimeSettings{TimeFormat: "%T:%f %d/%m/%Y"}, "09:30:01:250 5/1/2026", "2026-01-05T09:30:01.25Z"},
		{TimeSettings{Zone: newYork, ClockChange: InOrder}, "2026-03-08 02:30:00", "was skipped"},
		{TimeSettings{}, "9999-12-31", "outside the range"},
		{TimeSettings{}, "2026-01-15 04:00:00 EST", "abbreviation"},
		{TimeSettings{}, "15/01/26", "timeFormat"},
		{TimeSettings{}, "1768449600000", "looks like ms"},
		{TimeSettings{Epoch: "ms"}, "1768449600000", "2026-01-15T04:00:00Z"},
		{TimeSettings{Epoch: "s"}, "1768449600.123456789", "2026-01-15T04:00:00.123456789Z"},
		{TimeSettings{Epoch: "s"}, "1768449600000", "outside the range"},
		{TimeSettings{Epoch: "spreadsheet", Zone: "+01:00"}, "46037.2083333333", "2026-01-15T04:00:00Z"},
		{TimeSettings{Zone: newYork}, "2026-07-01 09:30:00", "2026-07-01T13:30:00Z"},
		{TimeSettings{Zone: newYork}, "2026-07-01T09:30:00Z", "2026-07-01T09:30:00Z"},
		{TimeSettings{Zone: newYork}, "2026-11-01 01:30:00", "came twice"},
		{TimeSettings{Zone: newYork}, "2026-03-08 02:30:00", "was skipped"},
		{TimeSettings{Zone: newYork, ClockChange: "earlier"}, "2026-11-01 01:30:00", "2026-11-01T05:30:00Z"},
		{TimeSettings{Zone: newYork, ClockChange: "later"}, "2026-11-01 01:30:00", "2026-11-01T06:30:00Z"},
		{TimeSettings{TimeFormat: "%d/%m/%y %H:%M:%S.%f", Zone: newYork}, "3/4/26 09:30:00.5", "2026-04-03T13:30:00.5Z"},
		{TimeSettings{TimeFormat: "%Y%m%d%H%M%z"}, "202601150930+05:30", "2026-01-15T04:00:00Z"},
		{TimeSettings{TimeFormat: "2006-02-01"}, "2026-03-04", "2026-04-03T00:00:00Z"},
		{TimeSettings{TimeFormat: "%d/%m/%Y"}, "01/13/2026", "does not match"},
		{TimeSettings{TimeFormat: "%d/%m/%Y"}, "2026-01-13", "2026-01-13T00:00:00Z"},
		{TimeSettings{TimeFormat: "%F %T %Z", Zone: newYork}, "2026-11-01 01:30:00 EST", "2026-11-01T06:30:00Z"},
		{TimeSettings{TimeFormat: "%F %T %Z"}, "2026-11-01 01:30:00 EST", "set zone"},
	} {
		assert.Contains(t, read(t, c.settings, c.text), c.want, c.text)
	}
	for _, bad := range []TimeSettings{{Zone: "Mars/Base"}, {Epoch: "min"}, {TimeFormat: "yyyy-MM-dd"}, {TimeFormat: "%Y %Q"}, {DateOrder: "dmy"}, {ClockChange: "x"}} {
		_, err := NewTimes(bad)
		assert.Error(t, err, bad)
	}
}

func TestWallClocksThroughAYear(t *testing.T) {
	for _, name := range []string{"Europe/Berlin", "Australia/Lord_Howe", "America/Sao_Paulo"} {
		earlier, err := NewTimes(TimeSettings{Zone: name, ClockChange: "earlier"})
		require.NoError(t, err)
		later := earlier
		later.clockChange = "later"
		for at := time.Date(2018, 1, 1, 0, 0, 0, 0, earlier.zone); at.Year() == 2018; at = at.Add(29 * time.Minute) {
			text := []byte(at.Format(time.DateTime))
			first, _ := earlier.Parse(text)
			second, _ := later.Parse(text)
			if first != at.UnixNano() && second != at.UnixNano() {
				t.Fatalf("%s in %s: got %d and %d", text, name, first, second)
			}
		}
	}
}

func TestTheRepeatedHourInOrder(t *testing.T) {
	// In Berlin, 02:00 was first 00:00 UTC, and then 01:00.
	for local, want := range map[string]string{
		"01:30 02:00 02:30 02:00 02:30 03:00":             "23:30 00:00 00:30 01:00 01:30 02:00",
		"03:30 03:00 02:30 02:00 02:30 02:00 01:30":       "02:30 02:00 01:30 01:00 00:30 00:00 23:30",
		"01:00 02:00 02:00 03:00":                         "23:00 00:00 01:00 02:00",
		"04:00 03:00 02:00 02:00 01:00":                   "03:00 02:00 01:00 00:00 23:00",
		"01:00 01:00 02:00 02:00 02:00 02:00":             "23:00 23:00 00:00 00:00 01:00 01:00",
		"01:50 02:10 02:10 02:20 02:05 02:05 02:50":       "23:50 00:10 00:10 00:20 01:05 01:05 01:50",
		"01:00 02:30 02:00 03:00 05:00 01:00 02:30 02:00": "23:00 00:30 01:00 02:00 04:00 23:00 00:30 01:00",
	} {
		p, err := NewTimes(TimeSettings{Zone: "Europe/Berlin", ClockChange: InOrder})
		require.NoError(t, err)
		var got []string
		for clock := range strings.FieldsSeq(local) {
			nanos, err := p.Parse([]byte("2025-10-26 " + clock))
			require.NoError(t, err)
			got = append(got, time.Unix(0, nanos).UTC().Format("15:04"))
		}
		assert.Equal(t, want, strings.Join(got, " "), local)
	}
}

func FuzzTime(f *testing.F) {
	for _, seed := range []string{
		"2026-01-15T04:00:01.25Z", "2026-01-15 09:30:00+05:30", "1677-09-21T00:12:43.145224192Z", "2026-01-15",
		"15.01.2026 04:00", "Jan 15, 2026 4:00 PM", "20260115T040000", "1768449600.5", "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00",
	} {
		f.Add(seed)
	}
	zoned, err := NewTimes(TimeSettings{Zone: "Europe/Paris", Epoch: "spreadsheet", TimeFormat: "%d/%m/%y"})
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, text string) {
		other := zoned
		_, _ = other.Parse([]byte(text))

		if fast, n := new(Times).Scan([]byte(text)); n > 0 {
			s, ok := readSpelling([]byte(text[:n]))
			require.True(t, ok)
			slow, err := new(Times).resolve(s)
			require.NoError(t, err)
			require.Equal(t, slow, fast)
		}
		got, ok := ParseTime(text)
		if !ok {
			return
		}
		if want, err := time.Parse(time.RFC3339Nano, text); err == nil {
			require.True(t, want.Equal(time.Unix(0, got)))
		}
		back, ok := ParseTime(string(AppendTime(nil, got)))
		require.True(t, ok)
		require.Equal(t, got, back)
	})
}
