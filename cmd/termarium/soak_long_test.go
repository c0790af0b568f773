//go:build long

package main

import "testing"

func TestSoak(t *testing.T) { soak(t, 300, 120) }
