// Package loopback tells this machine's addresses from others.
package loopback

import "net"

// Is reports whether a host, with or without a port, is localhost or a loopback address. It resolves no name.
func Is(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}
