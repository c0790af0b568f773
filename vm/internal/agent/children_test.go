package agent

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestProcessesAreListedByNumber(t *testing.T) {
	pids := processIDs()
	assert.Contains(t, pids, os.Getpid())
	assert.IsIncreasing(t, pids)
}
