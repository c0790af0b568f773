package main

import (
	"os"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
)

func TestAStoppedRerunInAnExportIsGivenAgain(t *testing.T) {
	assert.Equal(t, shellescape.QuoteCommand(os.Args), resumeCommand(&cobra.Command{}, "testdata/formats/export"))
	assert.Contains(t, resumeCommand(&cobra.Command{}, "testdata/formats/1"), " run testdata/formats/1")
}
