//go:build unix

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"testing"
	"time"
)

// identity is a self-signed certificate for 127.0.0.1 and db.test.
type identity struct {
	cert, key, both string // PEM files
	trust           *tls.Config
}

func newIdentity(t *testing.T) identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, DNSNames: []string{"db.test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certDER, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(certErr, keyErr); err != nil {
		t.Fatal(err)
	}
	certPEM := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}))
	keyPEM := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	id := identity{cert: writeTestFile(t, "cert.pem", certPEM), key: writeTestFile(t, "key.pem", keyPEM), both: writeTestFile(t, "both.pem", keyPEM+certPEM)}
	if id.trust, err = clientTLS(true, "", id.cert); err != nil {
		t.Fatal(err)
	}
	return id
}

func httpStatus(t *testing.T, trust *tls.Config, method, url, key string) int {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := (&http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestBothPortsServeOnlyTLSWhenGivenACertificate(t *testing.T) {
	t.Parallel()
	id := newIdentity(t)
	at := invoke("serve").with("FANLINE_API_KEY="+adminKey, "FANLINE_TLS_CERT="+id.cert, "FANLINE_TLS_KEY="+id.key).serve(t)

	assertDelivers(t, at.dial(t, adminKey, id.trust))
	if got := httpStatus(t, id.trust, "GET", "https://"+at.HTTP+"/v1/status", adminKey); got != http.StatusOK {
		t.Errorf("HTTPS gave %d", got)
	}
	if got := httpStatus(t, nil, "GET", "http://"+at.HTTP+"/v1/status", adminKey); got != http.StatusBadRequest {
		t.Errorf("plain HTTP gave %d", got)
	}
	runRemote(t, at.GRPC, adminKey, "", "jobs", "--tls-ca", id.cert).prints(t, "pending jobs")
	runRemote(t, at.GRPC, adminKey, "", "jobs").fails(t, "--tls")
}
