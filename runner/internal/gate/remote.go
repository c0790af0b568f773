package gate

import (
	"bufio"
	"encoding/json"
	"io"
	"sync"

	"termarium/evidence/traffic"
)

// StreamSuffix follows a server's name in that of the stream on which a tap in a guest asks the host's Keeper.
const StreamSuffix = "/gates"

// Remote returns a judge that asks whoever runs Serve at the other end of a stream.
func Remote(stream io.ReadWriter) Judge {
	var mu sync.Mutex
	questions, answers := json.NewEncoder(stream), json.NewDecoder(stream)
	return func(q Question) (answer Answer, err error) {
		mu.Lock()
		defer mu.Unlock()
		if err := questions.Encode(q); err != nil {
			return answer, err
		}
		err = answers.Decode(&answer)
		return answer, err
	}
}

// Serve answers a Remote until its stream ends.
func Serve(stream io.ReadWriter, judge Judge) error {
	questions, answers := bufio.NewScanner(stream), json.NewEncoder(stream)
	questions.Buffer(nil, traffic.MaxList)
	for questions.Scan() {
		var q Question
		if err := json.Unmarshal(questions.Bytes(), &q); err != nil {
			return err
		}
		answer, err := judge(q)
		if err != nil {
			return err
		}
		if answers.Encode(answer) != nil {
			return nil //nolint:nilerr // the tap has gone, and passes nothing more
		}
	}
	return questions.Err()
}
