package wire

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/agenthost/agenthost/internal/model"
)

func TestOnlyPiecesThatArriveTogetherAreJoined(t *testing.T) {
	var got []string
	deltas := &joiner{
		stream: io.MultiReader(
			strings.NewReader("data: r1\n\ndata: r2\n\ndata: t1\n\ndata: t2\n\ndata: c1\n\ndata: c2\n\ndata: t3\n\n"),
			strings.NewReader("data: t4\n\n")),
		onDelta: func(delta model.Delta) { got = append(got, delta.Text) },
	}
	kinds := map[byte]model.DeltaKind{'r': model.DeltaReasoning, 't': model.DeltaText, 'c': model.DeltaToolStart}
	_, err := readEvents(deltas, func() {}, func(data []byte) (bool, error) {
		deltas.add(model.Delta{Kind: kinds[data[0]], Text: string(data)})
		return false, nil
	})
	if want := []string{"r1r2", "t1t2", "c1", "c2", "t3", "t4"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
