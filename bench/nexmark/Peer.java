import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.minicluster.MiniClusterJobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.legacy.SinkFunction;
import org.apache.flink.streaming.api.functions.source.legacy.SourceFunction;
import org.apache.flink.streaming.api.graph.StreamGraph;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.functions.ScalarFunction;
import org.apache.flink.table.runtime.typeutils.InternalTypeInfo;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.TimestampType;
import org.apache.flink.table.types.logical.VarCharType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/**
 * Runs queries in Flink, on rows that are in memory in Flink's own form. It reads NAME.columns and
 * NAME.tsv for each table from its working directory, then takes one request a line and answers it:
 * "time QUERY PERCENT" with seconds, and "count QUERY 100" with the rows of the folded result.
 */
@SuppressWarnings("deprecation") // the older sources and sinks are the lightest
public class Peer {
    record Input(RowType type, List<RowData> rows) {}

    static final Map<String, Input> inputs = new HashMap<>();
    static final Map<Long, StringData> labels = new HashMap<>();
    static final AtomicLong started = new AtomicLong(), counted = new AtomicLong();
    static volatile List<Path> compilers;

    public static void main(String[] args) {
        try {
            serve();
        } catch (Throwable failure) {
            failure.printStackTrace();
            System.exit(1); // the cluster's threads would keep the process alive
        }
        System.exit(0);
    }

    static void serve() throws Exception {
        for (String name : List.of("person", "auction", "bid", "side")) {
            inputs.put(name, read(name));
        }
        inputs.remove("side").rows().forEach(row -> labels.put(row.getLong(0), row.getString(1)));
        var cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
            .setConfiguration(settings()).setCommonBindAddress("127.0.0.1").withRandomPorts().setNumSlotsPerTaskManager(1).build());
        cluster.start();
        System.gc();
        for (var requests = new java.util.Scanner(System.in); requests.hasNext(); ) {
            System.out.println(run(cluster, requests.next().equals("count"), requests.next(), requests.nextInt()));
        }
    }

    static Input read(String name) throws IOException {
        var fields = new ArrayList<RowType.RowField>();
        for (String column : Files.readString(Path.of(name + ".columns")).split(", ")) {
            String[] words = column.split(" ");
            LogicalType type = switch (words[1]) {
                case "LONG" -> new BigIntType();
                case "TIMESTAMP" -> new TimestampType(3);
                default -> VarCharType.STRING_TYPE;
            };
            fields.add(new RowType.RowField(words[0], type));
        }
        try (var lines = Files.lines(Path.of(name + ".tsv"))) {
            return new Input(new RowType(fields), lines.skip(1).map(line -> parse(fields, line.split("\t"))).toList());
        }
    }

    static RowData parse(List<RowType.RowField> fields, String[] cells) {
        var row = new GenericRowData(cells.length);
        for (int i = 0; i < cells.length; i++) {
            row.setField(i, switch (fields.get(i).getType().getTypeRoot()) {
                case BIGINT -> Long.valueOf(cells[i]);
                case VARCHAR -> StringData.fromBytes(cells[i].getBytes(StandardCharsets.UTF_8));
                default -> TimestampData.fromInstant(Instant.parse(cells[i]));
            });
        }
        return row;
    }

    static Configuration settings() {
        return Configuration.fromMap(Map.of(
            "parallelism.default", "1",
            "pipeline.object-reuse", "true",
            "state.backend.type", "hashmap",
            "table.exec.mini-batch.enabled", "true",
            "table.exec.mini-batch.allow-latency", "2s",
            "table.exec.mini-batch.size", "50000",
            "table.local-time-zone", "UTC",
            "rest.address", "127.0.0.1",
            "rest.bind-address", "127.0.0.1"));
    }

    static double run(MiniCluster cluster, boolean count, String query, int percent) throws Exception {
        // All jobs share one cluster, so that none is charged for shutting it down.
        var streams = new StreamExecutionEnvironment(settings()) {
            @Override
            public JobClient executeAsync(StreamGraph graph) throws Exception {
                var job = cluster.submitJob(graph.getJobGraph()).get().getJobID();
                return new MiniClusterJobClient(job, cluster, getClass().getClassLoader(), MiniClusterJobClient.JobFinalizationBehavior.NOTHING);
            }
        };
        var tables = StreamTableEnvironment.create(streams);
        tables.createTemporarySystemFunction("occurrences", Occurrences.class);
        tables.createTemporarySystemFunction("side_label", SideLabel.class);
        inputs.forEach((name, input) -> tables.createTemporaryView(name,
            streams.addSource(new Replay(name, percent), InternalTypeInfo.of(input.type())),
            Schema.newBuilder().watermark("ts", "ts - interval '0.001' second").build()));
        var result = tables.sqlQuery(Files.readString(Path.of(query + ".sql")));
        started.set(0);
        counted.set(0);
        if (count) {
            tables.toChangelogStream(result).addSink(new Count());
            streams.executeAsync().getJobExecutionResult().get();
            return counted.get();
        }
        var sink = !query.equals("q10") ? TableDescriptor.forConnector("blackhole") : TableDescriptor.forConnector("filesystem")
            .format("csv").partitionedBy("dt", "hm").option("path", Files.createTempDirectory(Path.of("."), "log").toUri().toString());
        result.executeInsert(sink.build()).await();
        return (cpuNanos() - started.get()) / 1e9;
    }

    /** Returns the process's CPU time, less that of the JIT compiler where Linux tells it. */
    static long cpuNanos() throws IOException {
        long nanos = ((com.sun.management.OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean()).getProcessCpuTime();
        if (compilers == null) {
            compilers = new ArrayList<>();
            var tasks = Path.of("/proc/self/task").toFile().listFiles();
            for (var task : tasks == null ? new java.io.File[0] : tasks) {
                try {
                    if (Files.readString(task.toPath().resolve("comm")).contains("CompilerThre")) {
                        compilers.add(task.toPath().resolve("stat"));
                    }
                } catch (IOException ended) {
                    // Compiler threads do not end.
                }
            }
        }
        for (Path compiler : compilers) {
            String[] fields = Files.readString(compiler).replaceFirst(".*\\) ", "").split(" ");
            nanos -= (Long.parseLong(fields[11]) + Long.parseLong(fields[12])) * 10_000_000; // user and system ticks
        }
        return nanos;
    }

    /** Sends the first part of an input. The time starts at a job's first row, after planning and deployment. */
    record Replay(String name, int percent) implements SourceFunction<RowData> {
        public void run(SourceContext<RowData> out) throws IOException {
            synchronized (started) {
                started.compareAndSet(0, cpuNanos());
            }
            var rows = inputs.get(name).rows();
            for (RowData row : rows.subList(0, (int) ((long) rows.size() * percent / 100))) {
                row.setRowKind(RowKind.INSERT); // operators may have changed it in an earlier job
                out.collect(row);
            }
        }

        public void cancel() {}
    }

    static class Count implements SinkFunction<Row> {
        public void invoke(Row row, Context context) {
            counted.addAndGet(row.getKind() == RowKind.INSERT || row.getKind() == RowKind.UPDATE_AFTER ? 1 : -1);
        }
    }

    public static class Occurrences extends ScalarFunction {
        public long eval(@DataTypeHint("STRING") StringData text, @DataTypeHint("STRING") StringData letter) {
            long n = 0;
            byte wanted = letter.toBytes()[0];
            for (byte b : text.toBytes()) {
                n += b == wanted ? 1 : 0;
            }
            return n;
        }
    }

    /** Stands for a lookup join, for which Flink comes with no connector. */
    public static class SideLabel extends ScalarFunction {
        public @DataTypeHint(value = "STRING", bridgedTo = StringData.class) StringData eval(Long slot) {
            return labels.get(slot);
        }
    }
}
