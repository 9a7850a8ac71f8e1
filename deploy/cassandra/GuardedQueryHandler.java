import java.nio.ByteBuffer;
import java.util.Map;
import org.apache.cassandra.cql3.BatchQueryOptions;
import org.apache.cassandra.cql3.CQLStatement;
import org.apache.cassandra.cql3.QueryHandler;
import org.apache.cassandra.cql3.QueryOptions;
import org.apache.cassandra.cql3.QueryProcessor;
import org.apache.cassandra.cql3.statements.BatchStatement;
import org.apache.cassandra.cql3.statements.UseStatement;
import org.apache.cassandra.service.ClientState;
import org.apache.cassandra.service.QueryState;
import org.apache.cassandra.transport.Dispatcher.RequestTime;
import org.apache.cassandra.transport.messages.ResultMessage;
import org.apache.cassandra.utils.MD5Digest;

/**
 * Makes the guardrails in cassandra.yaml apply to clients that did not log in.
 *
 * <p>Cassandra exempts superusers from guardrails, and with authentication off every client is
 * one. This handler runs each statement as an ordinary user and changes nothing else, so that
 * tests meet ScyllaDB's IN caps without needing a password.
 */
public final class GuardedQueryHandler implements QueryHandler {
  private final QueryHandler next = QueryProcessor.instance;

  private static QueryState guarded(CQLStatement statement, QueryState state) {
    if (statement instanceof UseStatement) {
      return state; // USE must change the connection's own state, not a copy.
    }
    return new QueryState(new ClientState(state.getClientState()) {
      @Override
      public boolean isOrdinaryUser() {
        return true;
      }
    });
  }

  @Override
  public ResultMessage process(CQLStatement statement, QueryState state, QueryOptions options,
      Map<String, ByteBuffer> payload, RequestTime time) {
    return next.process(statement, guarded(statement, state), options, payload, time);
  }

  @Override
  public ResultMessage processPrepared(CQLStatement statement, QueryState state,
      QueryOptions options, Map<String, ByteBuffer> payload, RequestTime time) {
    return next.processPrepared(statement, guarded(statement, state), options, payload, time);
  }

  @Override
  public ResultMessage processBatch(BatchStatement batch, QueryState state,
      BatchQueryOptions options, Map<String, ByteBuffer> payload, RequestTime time) {
    return next.processBatch(batch, guarded(batch, state), options, payload, time);
  }

  @Override
  public CQLStatement parse(String query, QueryState state, QueryOptions options) {
    return next.parse(query, state, options);
  }

  @Override
  public ResultMessage.Prepared prepare(String query, ClientState state,
      Map<String, ByteBuffer> payload) {
    return next.prepare(query, state, payload);
  }

  @Override
  public Prepared getPrepared(MD5Digest id) {
    return next.getPrepared(id);
  }
}
