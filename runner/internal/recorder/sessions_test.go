package recorder

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"termarium/clients/yamlfile"
	"termarium/evidence/event"
	"termarium/plans"
)

func TestAClientMayDeclineAProjectsServer(t *testing.T) {
	s := newSessions()
	for _, body := range []event.Body{event.ClientOpen{}, event.Prompt{}} {
		s.note(body)
	}
	serving := plans.Serving{Servers: yamlfile.Map[plans.Server]{{Key: "mine"}, {Key: "theirs", Value: plans.Server{Scope: "project"}}}}
	assert.Equal(t, []string{"the server mine never connected after start 1 of the client"}, s.absent(serving))
}
