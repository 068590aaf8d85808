import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.AlterConfigPolicy;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Limits such as a managed Kafka sets, for the topics whose names start with "managed". */
public class ManagedPolicy implements CreateTopicPolicy, AlterConfigPolicy {
    private static final long HOUR = 3_600_000L;
    private static final long DAY = 24 * HOUR;

    public void validate(CreateTopicPolicy.RequestMetadata request) {
        if (request.topic().startsWith("managed")) {
            check(request.configs());
        }
        if (request.topic().startsWith("two") && request.replicationFactor() != 2) {
            throw new PolicyViolationException("The replication factor must be 2.");
        }
    }

    public void validate(AlterConfigPolicy.RequestMetadata request) {
        if (request.resource().name().startsWith("managed")) {
            check(request.configs());
        }
    }

    private static void check(Map<String, String> config) {
        require(within(config, "segment.ms", 5 * HOUR, Long.MAX_VALUE), "segment.ms must be at least " + 5 * HOUR);
        require(within(config, "max.compaction.lag.ms", 7 * DAY, Long.MAX_VALUE), "Not allowed.");
        require(within(config, "max.message.bytes", 0, 1 << 20), "Not allowed.");
        require(within(config, "retention.ms", HOUR, 90 * DAY), "Not allowed.");
        require(!config.containsKey("min.compaction.lag.ms"), "Unknown topic config name.");
        require(!"compact,delete".equals(config.get("cleanup.policy")), "Not allowed.");
    }

    private static boolean within(Map<String, String> config, String name, long least, long most) {
        long value = config.get(name) == null ? least : Long.parseLong(config.get(name));
        return least <= value && value <= most;
    }

    private static void require(boolean condition, String message) {
        if (!condition) {
            throw new PolicyViolationException(message);
        }
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}
