import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import weka.classifiers.trees.J48;
import weka.classifiers.trees.j48.C45Split;
import weka.classifiers.trees.j48.ClassifierTree;
import weka.classifiers.trees.j48.Distribution;
import weka.core.Instances;
import weka.core.converters.ConverterUtils.DataSource;

/** Trains J48 on an ARFF file whose last column is the class, and prints what it made as JSON. */
public class J48Nodes {
    private static final int PREDICTED_ROWS = 60;

    private static class OpenJ48 extends J48 {
        ClassifierTree root() {
            return m_root;
        }
    }

    public static void main(String[] args) throws Exception {
        Instances data = DataSource.read(args[0]);
        data.setClassIndex(data.numAttributes() - 1);
        OpenJ48 tree = new OpenJ48();
        tree.setOptions(Arrays.copyOfRange(args, 1, args.length));
        long start = System.nanoTime();
        tree.buildClassifier(data);
        double seconds = (System.nanoTime() - start) / 1e9;

        List<String> nodes = new ArrayList<>();
        list(tree.root(), data, nodes);
        List<String> probabilities = new ArrayList<>();
        for (int row = 0; row < Math.min(PREDICTED_ROWS, data.size()); row++) {
            probabilities.add(Arrays.toString(tree.distributionForInstance(data.get(row))));
        }
        System.out.println("{\"seconds\":" + seconds + ",\"nodes\":" + nodes + ",\"probabilities\":" + probabilities + "}");
    }

    /** The nodes that have rows, in preorder, as [column number, threshold, class weights]. */
    private static void list(ClassifierTree node, Instances data, List<String> nodes) {
        Distribution distribution = node.getLocalModel().distribution();
        if (distribution.total() < 1e-6) {
            return;
        }
        double[] weights = new double[data.numClasses()];
        Arrays.setAll(weights, distribution::perClass);
        if (node.isLeaf()) {
            nodes.add("[null,null," + Arrays.toString(weights) + "]");
            return;
        }
        C45Split split = (C45Split) node.getLocalModel();
        String threshold = data.attribute(split.attIndex()).isNumeric() ? "" + split.splitPoint() : "null";
        nodes.add("[" + split.attIndex() + "," + threshold + "," + Arrays.toString(weights) + "]");
        for (ClassifierTree child : node.getSons()) {
            list(child, data, nodes);
        }
    }
}
