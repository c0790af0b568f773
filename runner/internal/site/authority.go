package site

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"time"
)

// authority signs the certificates of one attempt's sites. Its key is never written anywhere, and a program that trusts
// it does so for the plan's names alone.
type authority struct {
	key, siteKey *ecdsa.PrivateKey
	certificate  *x509.Certificate
}

func newAuthority(names []string) (a *authority, err error) {
	a = &authority{}
	if a.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	if a.siteKey, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	const day = 24 * time.Hour
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Termarium sites " + rand.Text()[:8]},
		NotBefore: time.Now().Add(-day), NotAfter: time.Now().Add(90 * day),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
		PermittedDNSDomains: names, PermittedDNSDomainsCritical: true,
		ExcludedIPRanges: []*net.IPNet{
			{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(0, 32)}, {IP: net.IPv6zero, Mask: net.CIDRMask(0, 128)},
		},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &a.key.PublicKey, a.key)
	if err != nil {
		return nil, err
	}
	a.certificate, err = x509.ParseCertificate(der)
	return a, err
}

// serve returns the server's end of a TLS connection to a host.
func (a *authority) serve(conn net.Conn, host string) (*tls.Conn, error) {
	template := &x509.Certificate{
		Subject: pkix.Name{Organization: []string{"Termarium"}}, DNSNames: []string{host},
		NotBefore: a.certificate.NotBefore, NotAfter: a.certificate.NotAfter,
		BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, &a.siteKey.PublicKey, a.key)
	if err != nil {
		return nil, err
	}
	secured := tls.Server(conn, &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: a.siteKey}}, NextProtos: []string{"http/1.1", "http/1.0"},
	})
	return secured, secured.Handshake()
}
