package main

import (
	"net/http"
	"strings"
	"testing"
)

func TestProfilesStayOnLoopbackAndHideTheCommandLine(t *testing.T) {
	for _, addr := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := startProfiler(addr); err == nil || !strings.Contains(err.Error(), "loopback") {
			t.Errorf("%s: got %v", addr, err)
		}
	}
	profiles, err := startProfiler("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer profiles.close()
	if _, body := fetchPage(t, "http://"+profiles.addr+"/debug/pprof/heap?debug=1", ""); !strings.HasPrefix(body, "heap profile") {
		t.Errorf("the heap profile is %.100q", body)
	}
	if code, _ := fetchPage(t, "http://"+profiles.addr+"/debug/pprof/cmdline", ""); code != http.StatusNotFound {
		t.Errorf("the command line got status %d", code)
	}
}
