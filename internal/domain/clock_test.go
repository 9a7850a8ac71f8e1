package domain

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAClockThatIsAheadKeepsRunningAndComesRight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		step := time.Duration(0)
		clock := NewClock(func() time.Time { return time.Now().Add(step) })
		before := clock.Now()
		step = -time.Hour
		time.Sleep(time.Minute)
		if passed := clock.Now().Sub(before).Round(time.Second); passed != 30*time.Second {
			t.Errorf("a minute after a step back, %v have passed", passed)
		}
		time.Sleep(2 * time.Hour)
		if off := clock.Now().Sub(clock.Wall()); off != 0 {
			t.Errorf("two hours later it is %v off", off)
		}
	})
}

func TestAClockThatWasSetIgnoresTheWallClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := NewClock(func() time.Time { return time.Now().Add(time.Hour) })
		clock.Set(MicrosOf(time.Now()))
		time.Sleep(time.Minute)
		if off := clock.Now().Sub(MicrosOf(time.Now())); off != 0 {
			t.Errorf("it is %v off", off)
		}
	})
}
