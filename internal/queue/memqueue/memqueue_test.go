package memqueue

import (
	"testing"

	"github.com/fanline/fanline/internal/queue/queuetest"
)

func TestConformance(t *testing.T) { queuetest.Run(t, New()) }
