import java.io.FileReader;
import java.lang.management.ManagementFactory;
import java.util.Scanner;
import weka.classifiers.Evaluation;
import weka.classifiers.rules.JRip;
import weka.classifiers.rules.Rule;
import weka.core.Instances;

/** For each folder on standard input: JRip's accuracy, rules, conditions and CPU seconds to fit. */
public class Ripper {
    public static void main(String[] arguments) throws Exception {
        var clock = ManagementFactory.getThreadMXBean();
        for (var folders = new Scanner(System.in); folders.hasNextLine(); ) {
            String folder = folders.nextLine();
            Instances training = read(folder + "/training.arff"), test = read(folder + "/test.arff");
            var ripper = new JRip();
            long start = clock.getCurrentThreadCpuTime();
            ripper.buildClassifier(training);
            double seconds = (clock.getCurrentThreadCpuTime() - start) / 1e9;
            var evaluation = new Evaluation(training);
            evaluation.evaluateModel(ripper, test);
            double conditions = 0;
            for (Object rule : ripper.getRuleset().toArray()) conditions += ((Rule) rule).size();
            double accuracy = evaluation.pctCorrect() / 100;
            System.out.println(accuracy + " " + ripper.getRuleset().size() + " " + conditions + " " + seconds);
        }
    }

    static Instances read(String file) throws Exception {
        try (var reader = new FileReader(file)) {
            var instances = new Instances(reader);
            instances.setClassIndex(instances.numAttributes() - 1);
            return instances;
        }
    }
}
