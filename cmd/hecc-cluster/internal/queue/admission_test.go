package queue

import "testing"

func TestALoneClientGetsExactlyItsLimit(t *testing.T) {
	for limit := 1; limit < 100; limit++ {
		lone := Ticket{share: share{free: withReserve(limit), total: withReserve(limit)}}
		if !lone.HasRoom(limit-1) || lone.HasRoom(limit) {
			t.Errorf("a lone client does not get exactly %d places", limit)
		}
	}
}
